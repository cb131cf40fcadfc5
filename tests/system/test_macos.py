"""What only macOS does. On Linux, a stand-in gives its answers."""

import os
import sys

import pytest
from support import linux_only, memwatchd

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.project.locate import real_path, require_root
from memwatchd.project.registry import registered


@pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS")
def test_a_project_is_registered_as_the_disk_spells_it(tmp_path):
    (tmp_path / "MyApp").mkdir()
    if not (tmp_path / "myapp").exists():
        pytest.skip("this volume tells the cases apart")
    memwatchd("init", tmp_path / "myapp")
    assert list(registered(find_app_dirs())) == [tmp_path.resolve() / "MyApp"]


@linux_only
def test_the_systems_spelling_is_taken_but_not_another_name(tmp_path, monkeypatch):
    import fcntl

    dirs, names = find_app_dirs(), {"myapp": "MyApp", "link.md": "twin.md"}
    (tmp_path / "myapp").mkdir()
    (tmp_path / "link.md").touch()

    def get_path(fd, _, buffer):
        name = os.path.basename(os.readlink(f"/proc/self/fd/{fd}"))
        return bytes(tmp_path / names[name]).ljust(len(buffer), b"\0")

    monkeypatch.setattr(fcntl, "fcntl", get_path)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert require_root(dirs, tmp_path / "myapp") == tmp_path / "MyApp"
    assert real_path(tmp_path / "myapp/new/a.py") == tmp_path / "MyApp/new/a.py"
    assert real_path(tmp_path / "link.md") == tmp_path / "link.md"
