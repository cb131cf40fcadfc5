"""Floors on how well recall finds notes and keeps quiet. Each lies a little under what is measured."""

import json
from itertools import product
from statistics import mean

import pytest
from support import CHECKOUT

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.queries import Filters
from memwatchd.notes.search import Searcher

DATA = json.loads((CHECKOUT / "tests/benchmarks/devnotes.json").read_bytes())
PROMPTS = json.loads((CHECKOUT / "tests/benchmarks/prompts.json").read_bytes())
NOTES = {note["id"]: note["text"] for note in DATA["notes"]}
UNRELATED = PROMPTS["unrelated"] + [prompt["text"] for prompt in DATA["off_topic"]]
CHORES = [
    f"{action} the {thing} of the {place}."
    for action, thing, place in product(
        ["Fixed", "Renamed", "Reviewed", "Simplified", "Moved", "Documented", "Tested", "Reverted"],
        ["layout", "wording", "helper", "handler", "settings", "animation", "import", "icon"],
        ["editor", "sidebar", "parser", "player", "wizard", "plugin", "exporter", "chart"],
    )
]


@pytest.fixture
def indexed(box):
    """Writes these texts as a diary, ten to a day, and indexes it."""
    searchers = []

    def indexed(texts):
        lines = (
            f"\n## 2026-03-{at // 10 % 28 + 1:02}\n\n" * (at % 10 == 0) + f"- {text}\n"
            for at, text in enumerate(texts)
        )
        box.write("diary.md", "".join(lines))
        searchers.append(searcher := Searcher(find_app_dirs(), box.load()))
        searcher.refresh()
        searcher.catch_up(10_000)
        return searcher

    yield indexed
    for searcher in searchers:
        searcher.index.db.close()


def share_found(find, queries):
    return mean(
        any(NOTES[gold] == hit.text for hit in find(query["text"]) for gold in query["gold"])
        for query in queries
    )


def share_in_top(searcher, limit, queries):
    return share_found(lambda text: searcher.search(text, limit, Filters()).hits, queries)


def share_quiet(searcher, prompts):
    return mean(not searcher.relevant(prompt) for prompt in prompts)


def test_search_by_meaning(model, indexed):
    searcher = indexed(NOTES.values())
    assert share_in_top(searcher, 1, DATA["queries"]) >= 0.65
    assert share_in_top(searcher, 5, DATA["queries"]) >= 0.875
    assert share_in_top(searcher, 10, DATA["queries"]) >= 0.925
    assert share_in_top(searcher, 1, DATA["exact"]) == 1


def test_search_by_keyword(indexed):
    searcher = indexed(NOTES.values())
    assert share_in_top(searcher, 5, DATA["queries"]) >= 0.275
    assert share_in_top(searcher, 1, DATA["exact"]) == 1


def test_unprompted_by_meaning(model, indexed):
    searcher = indexed(NOTES.values())
    assert share_found(searcher.relevant, DATA["queries"]) >= 0.65
    assert share_found(searcher.relevant, DATA["exact"]) >= 0.9
    assert share_quiet(searcher, UNRELATED) >= 0.9
    assert [prompt for prompt in PROMPTS["bare"] if searcher.relevant(prompt)] == []


def test_unprompted_by_keyword(indexed):
    searcher = indexed(NOTES.values())
    assert share_found(searcher.relevant, DATA["exact"]) >= 0.9
    assert share_quiet(searcher, UNRELATED) >= 0.97
    assert [prompt for prompt in PROMPTS["bare"] if searcher.relevant(prompt)] == []


@pytest.mark.slow
def test_hundreds_of_chores_neither_hide_the_notes_nor_answer_every_prompt(model, indexed):
    searcher = indexed([*NOTES.values(), *CHORES])
    assert share_found(searcher.relevant, DATA["queries"]) >= 0.625
    assert share_quiet(searcher, UNRELATED) >= 0.85


def test_keywords_in_passing_are_not_enough(indexed):
    searcher = indexed(NOTES.values())
    assert searcher.relevant("Is Terraform managing the infrastructure?")
    assert not searcher.relevant(
        "In my game, colonists terraform planets, mine ore and build infrastructure."
    )


def test_a_fact_that_the_diary_repeats_is_still_given(model, indexed):
    searcher = indexed(f"Day {day}: the package manager is pnpm." for day in range(40))
    assert searcher.relevant("Which package manager should I use?")
