"""Which language is spoken, and what English costs."""

import os
import plistlib
import sys

import pytest
from support import MEMWATCHD, create, run, windows_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.language import system_language
from memwatchd.project.settings import choose_language


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW"}, "zh"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, "en"),
        ({"LC_MESSAGES": "en_US.UTF-8", "LC_ALL": "zh_CN.GBK"}, "zh"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "fr:zh_CN:en"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LANGUAGE": "en_GB:zh"}, "en"),
        ({"LC_ALL": "C", "LANGUAGE": "zh_CN"}, "en"),
    ],
)
def test_the_locale_variables(monkeypatch, variables, language):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert system_language() == language


def test_without_them_macos_has_a_list_of_languages(monkeypatch, home):
    monkeypatch.delenv("LANG")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert system_language() == "en"
    name = "Library/Preferences/.GlobalPreferences.plist"
    path = create(home, {name: "damaged"}) / name
    assert system_language() == "en"
    path.write_bytes(plistlib.dumps({"AppleLanguages": ["zh-Hans-CN", "en-CN"]}, fmt=plistlib.FMT_BINARY))
    assert system_language() == "zh"


@windows_only
@pytest.mark.parametrize(("number", "language"), [(0x0804, "zh"), (0x0404, "zh"), (0x0409, "en")])
def test_without_them_windows_has_a_display_language(monkeypatch, number, language):
    from ctypes import windll

    monkeypatch.delenv("LANG")
    assert windll.kernel32.GetUserDefaultUILanguage()
    monkeypatch.setattr(windll.kernel32, "GetUserDefaultUILanguage", lambda: number)
    assert system_language() == language


@pytest.mark.parametrize(
    ("user", "project", "system", "language"),
    [
        ("", 'language = "zh"', "en_US", "zh"),
        ("", 'language = "en"', "zh_CN", "en"),
        ('language = "en"', 'language = "zh"', "zh_CN", "en"),
        ('language = "zh"\ngate = 3', "", "en_US", "zh"),
        ("not TOML", 'language = ["en"]', "zh_CN", "zh"),
    ],
)
def test_the_user_then_the_project_then_the_system(box, home, monkeypatch, user, project, system, language):
    create(home, {"state/config.toml": user})
    box.settings(project)
    monkeypatch.setenv("LANG", system)
    assert choose_language(find_app_dirs(), box.memory) == language


def test_a_language_that_we_lack_is_an_error_in_the_settings(box):
    box.settings('language = "fr"')
    assert '`language` must be "en" or "zh"' in box.cli("check", expect=2)


def test_a_stream_that_cannot_hold_chinese_gets_english(box):
    box.settings('language = "zh"')
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "nothing to do" in run(*MEMWATCHD, "check", cwd=box.root, env=environment)


@pytest.mark.parametrize(("language", "opens"), [("en", False), ("zh", True)])
def test_only_chinese_opens_the_catalog(box, language, opens):
    box.settings(f'language = "{language}"')
    spy = "sys.addaudithook(lambda event, details: event == 'open' and print(details[0]))"
    script = f"import sys; {spy}; from memwatchd.cli import main; main()"
    assert ("zh.mo" in run(sys.executable, "-c", script, "check", cwd=box.root)) == opens
