"""What all checks share: their keys, their table, and a cost that stays linear."""

import textwrap

import pytest
from support import document

from memwatchd.base.findings import Finding, key_of, load_findings
from memwatchd.checks import (
    AddMarker,
    UndoEvent,
    caution_for,
    describe_finding,
    mending_command,
    remedy_of,
    review,
)
from memwatchd.guard.dropped import loses_most
from memwatchd.memory.plan import RepairOptions, make_plan

TOPICS = ["login", "cache", "deploy", "schema", "billing", "search", "export", "upload"]


def found(data, kind, role="lessons"):
    return [finding for finding in review(document(data, role)) if finding.kind == kind]


def test_keys_are_those_that_people_have_dismissed():
    assert key_of("stale", "记忆.md", b"\xff") == "01da145f4d25"


def test_a_finding_that_the_first_history_stored_in_words_can_be_described():
    (finding,) = load_findings(
        '[{"path": "a.md", "line": 0, "kind": "wiped", "code": "recorded", "params": {"message": "is gone"}}]'
    )
    assert describe_finding(finding) == "is gone"
    assert "has lately lost text" in caution_for(finding)


@pytest.mark.parametrize(
    ("finding", "remedy", "command"),
    [
        (Finding("a.md", 1, "secret", "found", key="k"), None, ("fix --redact",)),
        (
            Finding("a.md", 1, "noise", "markable", key="k", remedy="ping"),
            AddMarker("ping"),
            ("fix --accept", "k"),
        ),
        (
            Finding("a.md", 1, "debris", "elided", {"event": 7}, key="k", remedy=""),
            UndoEvent(7),
            ("fix --accept", "k"),
        ),
        (Finding("a.md", 1, "lesson", "no-remedy", key="k"), None, ("review",)),
        (Finding("a.md", 1, "encoding", "foreign"), None, ("fix",)),
        (Finding("a.md", 0, "skipped", "fault"), None, ("doctor",)),
    ],
)
def test_a_check_says_how_its_findings_are_mended(finding, remedy, command):
    assert (remedy_of(finding), mending_command(finding)) == (remedy, command)


NOTES = "".join(
    f"- The {topic} service is owned by team {n} and ships on its own.\n" for n, topic in enumerate(TOPICS)
)


@pytest.mark.parametrize(
    ("after", "lost"),
    [
        ("", True),
        ("- one new line\n", True),
        (NOTES[:60], True),
        (NOTES[120:], False),
        (textwrap.fill(NOTES, 30), False),
        (NOTES.replace("- ", "* ").replace("\n", "\r\n"), False),
        ("".join(reversed(NOTES.splitlines(keepends=True))), False),
    ],
    ids=range(7),
)
def test_losing_most_of_the_text_is_not_editing_it(after, lost):
    assert loses_most(NOTES.encode(), after.encode()) == lost


@pytest.mark.parametrize(
    "piece",
    [
        *(
            "sk-",
            "-sk-a",
            "eyJ-",
            "password:",
            "password=a1",
            "key=",
            "://a:",
            "://a:b@",
            "bearer ",
            "密码是",
        ),
        *(
            "PRIVATE KEY----- ",
            "BEGIN PRIVATE KEY-----Aa: ",
            "1",
            "1.",
            "1a",
            "a",
            "10:00 ",
            " ",
            "*",
            "](",
            "Ã©",
        ),
        *("Mistake: x\n", "10:00 a b c\n", "# 10:00 a b\n- x y 1\n", "\n", "```\n", "a|b\n"),
    ],
)
@pytest.mark.timeout(60)
def test_hostile_text_is_reviewed(piece):
    # Any quadratic pattern would run past the time limit.
    data = (piece * (250_000 // len(piece.encode()))).encode() + b"\n\npassword=Zq7Lm2Xc9Rv4\n"
    plan = make_plan("mistakes.md", data, RepairOptions(["[auto]"], ["cp936"], snapshot=data[1:]))
    assert found(plan.after, "secret")[-1].line == plan.after.count(b"\n")
