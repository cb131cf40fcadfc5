"""Other programs' settings keep their comments, order and spacing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memwatchd.clients import SettingsFile
from memwatchd.clients.common import parse_jsonc
from memwatchd.clients.editors import edit_jsonc
from memwatchd.clients.settings_files import edit_settings

SCALARS = st.sampled_from([None, True, -1.5, 20, "", "http://a/*b*/", '名"\\,]'])
KEYS = st.sampled_from("abc名")
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
TABLES = st.dictionaries(KEYS, VALUES)


@given(TABLES, TABLES, st.randoms(use_true_random=False))
def test_any_change_to_any_layout_gives_the_new_values(old, new, random):
    gaps = ["", " ", "\n  ", " // note\n", "/* note */"]
    pieces = json.dumps(old, indent=0, ensure_ascii=False).split("\n")
    text = "".join(piece + random.choice(gaps) for piece in pieces)
    assert parse_jsonc(edit_jsonc(text, old, new)) == new
    assert edit_jsonc(text, old, {}).count("note") == text.count("note")


def edit(path, change):
    syntax = "toml" if path.suffix == ".toml" else "jsonc"
    assert edit_settings(SettingsFile(path, syntax), change)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.json",
            '// Top.\n{\n    "z": 1, // One.\n    "t": {\n        "b": [1, 2] // Two.\n    }\n}\n// End.',
        ),
        ("a.json", '\ufeff{\r\n\t"t": {\r\n\t\t"b": "\\u540d", /* x */\r\n\t},\r\n}\r\n'),
        ("a.json", '{"t":{"b":1.50}}'),
        ("a.json", '{\n  "t": {\n    // Nothing yet.\n  }\n}\n'),
        ("a.toml", "# Top.\r\nz = 1\r\n\r\n[t.b]\r\nc = 'x'  # One.\r\n"),
        ("a.toml", "[t.b]\nc = 1\n\n# About u.\n[u]\nd = 2\n"),
        ("a.toml", "t = { b = 1 }\n"),
    ],
)
def test_what_is_added_and_removed_leaves_the_same_bytes(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode())
    edit(path, lambda settings: settings["t"].update(ours={"args": ["a"], "env": {"A": "名"}}))
    edit(path, lambda settings: settings["t"].pop("ours"))
    assert path.read_bytes().decode() == text


def test_a_comment_below_our_table_outlasts_it(tmp_path):
    (path := tmp_path / "a.toml").write_bytes(b"[t.ours]\na = 1\n\n# About b.\n[t.b]\nc = 2\n")
    edit(path, lambda settings: settings["t"].pop("ours"))
    assert path.read_bytes() == b"# About b.\n[t.b]\nc = 2\n"
