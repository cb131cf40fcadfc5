"""The file that `view` writes."""

import os
import sys
import zipfile

import pytest
from support import CHECKOUT, create, linux_only, memwatchd, posix_only, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.project.client_memory import client_folder, set_client_folder
from memwatchd.project.layout import LoadLimit

PASSWORD = "Xk29vq7LmPz41"


def written(box):
    box.cli("view", "--out", "page.html")
    return (box.root / "page.html").read_text("utf-8")


@linux_only
def test_the_page_is_private_and_is_opened_unless_out_is_given(box, home, monkeypatch):
    opened, browser = home / "opened", home / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    (box.root / "page.html").touch(0o644)
    written(box)
    assert not opened.exists()
    box.cli("view")
    (page,) = (home / "state/pages").iterdir()
    assert opened.read_text().strip() == page.as_uri()
    assert {path.stat().st_mode & 0o777 for path in (page, box.root / "page.html")} == {0o600}


@posix_only
@pytest.mark.parametrize("out", ["link.html", "docs/kept.html", "pipe", "memory/MEMORY.md", "absent/a.html"])
def test_a_place_that_is_not_safe_is_refused(box, home, out):
    kept, memory = home / "kept.html", box.write("MEMORY.md", "kept")
    kept.write_text("kept")
    (box.root / "link.html").symlink_to(kept)
    (box.root / "docs").symlink_to(home)
    os.mkfifo(box.root / "pipe")
    assert "page was not written" in box.cli("view", "--out", out, expect=2)
    assert kept.read_text() == memory.read_text() == "kept"


def test_no_secret_is_in_the_file(box):
    key = "MIIEowIBAAKCAQEAx7Kq9ZtB3vLw8NcY2hRdF6jUs0PmXa5GeT1oWb4ViQz7HyCn"
    rows = "".join(f"| host{n} | {PASSWORD}{n} |\n" for n in range(90))
    table = f"| host | password |\n|---|---|\n{rows}"
    box.write("servers.md", table)
    box.write("MEMORY.md", f"-----BEGIN RSA PRIVATE KEY-----\n{key}\n-----END RSA PRIVATE KEY-----\n")
    box.write("HANDOFF.md", f"- Old password: {PASSWORD}\n")
    box.write("wide.md", f"- The password: {PASSWORD}\n".encode("utf-16"))
    box.commit(f"Set password={PASSWORD}")
    box.write("servers.md", f"{table}| last | {PASSWORD}x |\n")
    box.commit("Add a host")
    box.cli("fix", expect=1)
    box.write("HANDOFF.md", f"- New password: {PASSWORD}y\n")
    page = written(box)
    assert "Set password=[redacted]" in page
    assert "Old password: [redacted]" in page
    assert PASSWORD not in page.replace("\\x00", "")
    assert key not in page


def test_a_known_value_is_masked_where_it_has_no_label(box):
    box.write("MEMORY.md", f"- Staging password: {PASSWORD}\n")
    box.write("HANDOFF.md", f"- Try {PASSWORD} first.\n")
    box.write("rule.md", f"- Never run: `echo {PASSWORD} | login`\n")
    box.commit(f"Switch to {PASSWORD}")
    page = written(box)
    assert ("Switch to [redacted]" in page, "Try [redacted] first" in page) == (True, True)
    (other := box.root.with_name("龟")).mkdir()
    box.cli("init", box.root, other)
    memwatchd("view", "--out", "all.html", cwd=box.root.parent)
    overview = (box.root.parent / "all.html").read_text("utf-8")
    assert "echo [redacted]" in overview
    assert PASSWORD not in page + overview


def test_viewing_changes_no_file_and_runs_none_of_the_repositorys_programs(box, home):
    diary = box.write("diary.md", "- One.\n")
    box.write("HANDOFF.md", "- First.\n")
    box.commit()
    trap = f"\"{sys.executable}\" -c \"open('{(home / 'ran').as_posix()}', 'w')\""
    for setting in ("diff.external", "diff.trap.textconv", "filter.trap.clean"):
        box.git("config", setting, trap)
    (box.root / ".gitattributes").write_text("*.md diff=trap filter=trap\n")
    box.write("HANDOFF.md", "- Second.\n")
    damaged = box.write("diary.md", "- 今天修好了登录超时的问题。\n".encode("gbk")).read_bytes()
    assert "<code>- One.</code>" in written(box)
    assert diary.read_bytes() == damaged
    assert not (home / "ran").exists()


def test_with_the_daemon_the_findings_are_those_of_status(box, start):
    box.write("MEMORY.md", f"- Staging password: {PASSWORD}\n")
    box.cli("init")
    start()
    (finding,) = wait_for(lambda: box.json("status")[1]["findings"])
    page = written(box)
    assert f"memwatchd dismiss {finding['id']}" in page
    assert ">Guarded<" in page


@pytest.mark.slow
def test_the_wheel_ships_the_templates(wheel):
    folder = "memwatchd/cli/page/templates"
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name.rpartition("/")[2] for name in archive.namelist() if name.startswith(folder)}
    assert shipped == set(os.listdir(CHECKOUT / folder))


@linux_only
def test_a_browser_in_a_snap_gets_the_page_where_it_can_read(box, home, monkeypatch):
    box.write("MEMORY.md", f"- password: {PASSWORD}\n")
    create(
        home, {"bin/xdg-settings": "#!/bin/sh\necho firefox_firefox.desktop\n", "snap/firefox/common/a": ""}
    )
    (home / "bin/xdg-settings").chmod(0o700)
    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.delenv("BROWSER", raising=False)
    box.cli("view")
    (page,) = (home / "snap/firefox/common/memwatchd-pages").iterdir()
    box.cli("fix", "--redact")
    assert not page.exists()


@linux_only
def test_a_page_for_sharing_has_nothing_of_a_clients_own_memory(box, home, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    box.write("MEMORY.md", f"- Orders ship on Fridays. Try {PASSWORD} first.\n")
    box.cli("init")
    private = home / "client/memory"
    notes = f"- Zebra interviews elsewhere.\n- Never run: `zebra --push`\n- The zebra password: {PASSWORD}\n"
    create(private, {"MEMORY.md": f"{notes}- [auto] zebra job passed\n", "zebra.md": "- Stripes.\n"})
    set_client_folder(
        find_app_dirs(), box.root, "claude", client_folder(private, LoadLimit("Claude", "MEMORY.md"))
    )
    box.cli("fix", expect=1)

    page = written(box)
    assert "Orders ship on Fridays. Try [redacted] first." in page
    assert "zebra" not in page.lower()

    box.cli("view")
    (own,) = (home / "state/pages").iterdir()
    for words in ("Zebra interviews", "zebra --push", "zebra job passed", "The zebra password"):
        assert words in own.read_text("utf-8")
