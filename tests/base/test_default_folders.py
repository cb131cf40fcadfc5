"""Where the settings, the state and the log go when nothing says otherwise."""

import pytest
from platformdirs import PlatformDirs

from memwatchd.base.app_dirs import find_app_dirs


@pytest.mark.parametrize("moved", [None, "XDG_CONFIG_HOME", "XDG_STATE_HOME"])
@pytest.mark.parametrize("value", ["{}/moved", "{}/moved/", "relative", ""])
def test_the_folders_are_the_platforms(monkeypatch, tmp_path, moved, value):
    for name in ("MEMWATCHD_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    if moved:
        monkeypatch.setenv(moved, value.format(tmp_path))
    folders = PlatformDirs("memwatchd", appauthor=False)
    assert find_app_dirs() == (folders.user_config_path, folders.user_state_path, folders.user_log_path)
