"""`check --since`, `check --format github`, and the action that runs them."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner
from support import CHECKOUT, CHINESE, YESTERDAY, create, linux_only, need, posix_only, run

from memwatchd.base.errors import Error
from memwatchd.cli import memwatchd

ALARM = "- [auto] an alarm\n"


def check(*arguments):
    result = CliRunner().invoke(memwatchd, ["check", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout.splitlines()


def new_since(ref, *paths):
    status, lines = check("--json", "--since", ref, *paths)
    assert status == bool(lines)
    return sorted((found["path"], found["line"], found["kind"]) for found in map(json.loads, lines))


@pytest.fixture
def old(box):
    """A memory that has long had findings of several kinds."""
    create(box.root, {"src/gone.py": "", "src/going.py": "pass\n"})
    box.write("MEMORY.md", "- Billing is in `src/gone.py`.\n- Search is in `src/going.py`.\n")
    box.write("diary.md", ALARM.encode() + f"{CHINESE}\n".encode("cp936"))
    box.write("staging.md", "- The staging password: Hx7Rq2Vn9Kc4Wd\n")
    box.commit(when=YESTERDAY - 100)
    (box.root / "src/gone.py").unlink()
    box.commit(when=YESTERDAY)
    box.git("switch", "-c", "work")
    return box


def test_only_what_the_change_brings_is_reported_wherever_the_old_text_has_moved(old):
    kinds = {json.loads(line)["kind"] for line in check("--json", old.root)[1]}
    assert kinds == {"stale", "marker", "encoding", "secret"}
    assert new_since("main", old.root) == []

    old.write("diary.md", b"# Diary\n\n" + (old.memory / "diary.md").read_bytes() + ALARM.encode())
    old.git("mv", "memory/staging.md", "memory/servers.md")
    old.git("rm", "src/going.py")
    old.commit()
    refs = old.git("for-each-ref")
    assert new_since("main", old.root) == [("memory/MEMORY.md", 2, "stale"), ("memory/diary.md", 5, "marker")]
    assert new_since("main", old.memory / "diary.md") == [("memory/diary.md", 5, "marker")]
    assert (old.git("status", "--porcelain"), old.git("for-each-ref")) == ("", refs)


def test_what_the_base_has_mended_since_is_not_blamed_on_the_branch(old):
    old.git("switch", "main")
    old.write("diary.md", "- Clean.\n")
    old.commit()
    old.git("switch", "work")
    assert new_since("main", old.root) == []


def test_a_shallow_clone_with_converted_line_ends_will_do(old, tmp_path):
    old.append("MEMORY.md", ALARM)
    old.commit()
    old.git("clone", "--depth=2", "--config=core.autocrlf=true", old.root.as_uri(), tmp_path / "shallow")
    assert new_since("HEAD~", tmp_path / "shallow") == [("memory/MEMORY.md", 3, "marker")]


def test_all_is_new_if_there_was_no_memory(box):
    (box.root / ".memwatchd.toml").unlink()
    first = box.commit()
    box.write("diary.md", ALARM)
    assert new_since(first, box.root) == [("memory/diary.md", 1, "marker")]


@pytest.mark.parametrize("ref", ["nowhere", "--all", "", "HEAD:memory"])
def test_what_is_not_a_commit_is_refused(old, ref):
    with pytest.raises(Error, match="is not a commit"):
        check(f"--since={ref}", old.root)


@posix_only
def test_names_and_notes_stay_text_in_an_annotation(box):
    box.write("a,line=9::b%0A\n::stop-commands::x.md", "- The staging password: Hx7Rq2Vn9Kc4Wd\n")
    status, lines = check("--format", "github", box.root)
    (line,) = lines
    properties, message = re.fullmatch(r"::error (.*?)::(.*)", line).groups()
    name = r"memory/a%2Cline=9%3A%3Ab%250A\n%3A%3Astop-commands%3A%3Ax.md"
    assert (status, properties.split(",")) == (1, [f"file={name}", "line=1", "title=memwatchd%3A secret"])
    assert ("b%250A" in message, "Hx7Rq2Vn9Kc4Wd" in message) == (True, False)


@linux_only
@pytest.mark.slow
def test_a_workflow_that_uses_the_action_is_clean_under_actionlint(box):
    need("actionlint")
    manual = (CHECKOUT / "docs/team.md").read_text("utf-8")
    workflow = re.search(r"(?s)```yaml\n(.*?)```", manual)[1]
    create(box.root, {"tools/memwatchd/action.yml": (CHECKOUT / "action.yml").read_text("utf-8")})
    create(box.root, {".github/workflows/memory.yml": workflow})
    box.commit()
    assert run("actionlint", cwd=box.root) == ""
    create(box.root, {".github/workflows/memory.yml": workflow + "        with: {until: x}\n"})
    assert b'"since"' in subprocess.run(["actionlint"], cwd=box.root, capture_output=True).stdout


@linux_only
@pytest.mark.slow
def test_the_actions_shell_steps_annotate_a_pull_request(old, clone, tmp_path):
    old.append("MEMORY.md", ALARM)
    create(old.root, dict.fromkeys(["venv.py", "pip.py", "memwatchd.py"], "raise SystemExit(9)"))
    old.commit()
    outputs = tmp_path / "outputs"
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": clone, "GITHUB_OUTPUT": outputs}
    values = {"inputs.since": "main", "inputs.path": ".", "runner.temp": str(tmp_path)}
    values["steps.python.outputs.python-path"] = sys.executable

    def run_step(step):
        variables = {name: str(value) for name, value in runner.items()}
        for name, value in step["env"].items():
            variables[name] = re.sub(r"\$\{\{ (.*?) }}", lambda found: values[found[1]], value)
        command = [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(
            command, cwd=old.root, env=os.environ | variables, capture_output=True, text=True
        )

    _python, install, checking = yaml.safe_load((CHECKOUT / "action.yml").read_bytes())["runs"]["steps"]
    installed = run_step(install)
    assert installed.returncode == 0, installed.stderr
    values["steps.install.outputs.python"] = outputs.read_text().strip().removeprefix("python=")
    done = run_step(checking)
    assert (done.returncode, done.stdout.count("::error")) == (1, 1), done.stderr
    assert done.stdout.startswith("::error file=memory/MEMORY.md,line=3,")
    values["inputs.since"] = ""
    assert run_step(checking).stdout.count("::error") == 5
