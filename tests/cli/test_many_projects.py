"""Commands that cover several projects."""

import json
import shutil
from datetime import date, timedelta

import pytest
from support import Sandbox, memwatchd

from memwatchd.text.formatting import width


@pytest.fixture
def boxes(tmp_path):
    boxes = [Sandbox(tmp_path.resolve() / name) for name in ("a", "项目乙", "c", "d", "e")]
    for box in boxes:
        box.write("MEMORY.md", "- The database is Postgres.\n")
    memwatchd("init", "--no-templates", *(box.root for box in boxes))
    return boxes


def test_check_and_fix_cover_every_project_whatever_is_wrong_with_one(boxes, tmp_path):
    shutil.rmtree(boxes[0].root)
    boxes[1].settings("markers = 3")
    boxes[4].write("diary.md", "- [auto] ping\n")
    lines = memwatchd("check", "--all", "--json", cwd=tmp_path, expect=1).splitlines()
    assert [(finding["project"], finding["kind"]) for finding in map(json.loads, lines)] == [
        (str(boxes[number].root), kind) for number, kind in ((0, "skipped"), (1, "skipped"), (4, "marker"))
    ]
    assert f"{boxes[4].root}\n  memory/diary.md:1 moved" in memwatchd("fix", "--all", cwd=tmp_path, expect=1)
    assert boxes[4].logged() == ["- [auto] ping"]


def test_status_starts_with_a_line_for_each_and_those_in_need_first(boxes, tmp_path):
    boxes[2].write("a.md", "- Done.</content>\n")
    boxes[3].write("a.md", "- password=Zq7Lm2Xc9Rv4\n")
    memwatchd("fix", "--all", expect=1)
    text = memwatchd("status", cwd=tmp_path, expect=1)
    rows = text.splitlines()[:5]
    assert [row.split("  ")[0] for row in rows] == [str(boxes[number].root) for number in (3, 2, 0, 4, 1)]
    assert (rows[0].endswith("1 secret"), rows[1].endswith("1 debris")) == (True, True)
    assert len({width(row.partition("NOT guarded")[0]) for row in rows}) == 1
    assert (text.count("guarding"), boxes[0].cli("status", "--all", expect=1).count("guarding")) == (2, 5)


def test_init_touches_no_project_if_one_folder_cannot_be_one(tmp_path, home):
    (tmp_path / "new").mkdir()
    assert "not a project" in memwatchd("init", tmp_path / "new", home, expect=2)
    assert not any((tmp_path / "new").iterdir())


def test_recall_with_no_query_lists_the_newest_under_the_same_filters(box):
    days = {name: date.today() - timedelta(age) for name, age in (("b", 5), ("c", 1), ("a", 30), ("z", -9))}
    kinds = {"a": "decision", "b": "progress", "c": "decision", "z": "decision"}
    box.write("notes.md", "".join(f"- [{day} {kinds[name]}] {name}\n" for name, day in days.items()))

    def listed(*options):
        return "".join(hit["text"] for hit in box.json("recall", *options, expect=0))

    assert (listed(), listed("--limit", 1), listed("--kind", "decision", "--until", "2d")) == (
        "cbaz",
        "c",
        "a",
    )
