"""Installed outside the checkout, as people get it."""

import os
import re
import subprocess
import sys
import zipfile

import pytest
from support import CHECKOUT, CHINESE, UV, linux_only, need, posix_only, run

pytestmark = pytest.mark.slow


def test_the_wheel_ships_the_service_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        for name in ("systemd/memwatchd.service", "launchd/local.memwatchd.plist"):
            assert archive.read(f"memwatchd/{name}") == (CHECKOUT / name).read_bytes()


@posix_only
def test_the_readmes_first_command_does_the_main_job(clone):
    command = re.search(r"```sh\n(.*demo)\n", (CHECKOUT / "README.md").read_text("utf-8"))[1]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    assert f"diary.md: {CHINESE}" in run("sh", "-c", command, cwd=clone, env=os.environ | {"PATH": path})


@posix_only
def test_from_a_git_url_uvx_is_refused_and_the_command_that_it_gives_works(clone, home, tmp_path):
    python = ["--python", sys.executable]
    uvx = [*UV, "tool", "run", *python, "--from", f"git+{clone.as_uri()}", "memwatchd", "service", "install"]
    refusal = subprocess.run(uvx, cwd=tmp_path, capture_output=True, text=True)
    assert refusal.returncode == 2
    source = re.search(r"`uv tool install '?(git\+[^`']+)", refusal.stderr)[1]
    run(*UV, "tool", "install", *python, source)
    assert "HANDOFF.md was not updated" in run(home / ".local/bin/memwatchd", "demo", cwd=tmp_path)
    lasting = "from memwatchd.base.installation import require_lasting_environment as check; check()"
    run(home / ".local/share/uv/tools/memwatchd/bin/python", "-c", lasting, cwd=tmp_path)


@linux_only
def test_the_workflow_is_clean_under_actionlint():
    need("actionlint")
    assert run("actionlint", CHECKOUT / ".github/workflows/test.yml") == ""


@pytest.mark.parametrize(
    ("platform", "python"),
    [
        *(
            (platform, python)
            for platform in (
                "x86_64-unknown-linux-gnu",
                "aarch64-unknown-linux-gnu",
                "x86_64-apple-darwin",
                "aarch64-apple-darwin",
                "x86_64-pc-windows-msvc",
                "i686-pc-windows-msvc",
            )
            for python in ("3.11", "3.13")
        ),
        ("aarch64-pc-windows-msvc", "3.13"),  # PyYAML has no wheel for 3.11 there.
    ],
)
def test_what_an_install_picks_needs_no_compiler(pytestconfig, platform, python):
    resolve = [*UV[:-1], "pip", "compile", CHECKOUT / "pyproject.toml", "--no-header", "--no-annotate"]
    resolve += ["--python-platform", platform, "--python-version", python]
    resolve += ["--cache-dir", pytestconfig.cache.mkdir("resolving")]
    picked, wheels = (
        re.findall(r"(?m)^\S+==\S+", run(*resolve, *options)) for options in ([], ["--only-binary", ":all:"])
    )
    assert picked
    assert picked == wheels
