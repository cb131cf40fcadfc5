"""A daemon that is left from before an upgrade never looks healthy."""

from memwatchd.base import daemon_status
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import ProjectReport, Publisher, other_version, seems_to_guard, sole_daemon


def test_it_guards_nothing_and_the_person_is_told_how_to_replace_it(box, monkeypatch):
    dirs = find_app_dirs()
    dirs.create()
    projects = {str(box.root): ProjectReport(polled=False, problems=[], waiting={})}
    with sole_daemon(dirs):
        with monkeypatch.context() as patch:
            patch.setattr(daemon_status, "__version__", "0.1.0")
            Publisher(dirs, named_only=False, git=None).publish(projects, None)
        assert (other_version(dirs), seems_to_guard(dirs, box.root)) == ("0.1.0", None)
        status = box.cli("status", expect=1)
    assert "NOT guarded" in status
    assert "still version 0.1.0" in status
    assert "`memwatchd service stop`" in status
