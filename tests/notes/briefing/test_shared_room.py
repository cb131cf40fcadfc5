"""How the room of a full briefing is shared among the entries of a large memory."""

import pytest

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief


def briefing(box):
    return brief(find_app_dirs(), box.load()).text


def items(pattern, count):
    return "".join(pattern.format(f"{'abcdefgh'[n % 8] * (n // 8 + 3)}") + "\n" for n in range(count))


def test_a_long_and_mostly_ticked_item_gives_way_to_the_rest_of_the_handoff(box):
    long = "- [ ] Move the shop.\n" + items("  - [x] The shelf that is called {} has been carried over.", 70)
    rest = items("- The supplier {} sends its prices on a sheet of paper.", 130)
    box.write("HANDOFF.md", f"# Handoff\n\n## Next\n{long}\n## Current state\n{rest}")
    text = briefing(box)
    assert "has been carried over" not in text
    assert text.count("sends its prices") > 40


def test_spare_room_goes_to_standing_facts_and_not_to_finished_work(box):
    done = items("- The page {} was given a new coat of paint.", 200)
    facts = items("- The server {} stands in the cellar of the old town hall.", 100)
    box.write("HANDOFF.md", f"# Handoff\n\n## Next\n- Ship.\n\n## Done\n{done}\n## Machines\n{facts}")
    text = briefing(box)
    assert text.count("stands in the cellar") == 100
    assert text.count("coat of paint") < 20


def test_a_few_rules_under_their_title_are_not_drowned_by_many_lessons(box):
    done = items("- The page {} was given a new coat of paint.", 100)
    rules = items("- A written plan comes before any code in the part of the shop that is called {}.", 3)
    box.write("HANDOFF.md", f"# Handoff\n\n## Done\n{done}\n## Working rules\n{rules}")
    box.write(
        "lessons.md", "# Lessons\n\n" + items("- The widget {} silently breaks when it gets a list.", 300)
    )
    text = briefing(box)
    assert rules.strip() in text
    assert 30 < text.count("breaks when") < 300


def test_the_top_of_a_long_section_comes_before_its_end(box):
    notes = items("- The page {} has a coat of green paint.", 100)
    first = "- The checkout is being moved to the new bank, " + "step by step and " * 12 + "slowly.\n"
    rest = items("- The shop {} is on the old bank.", 300)
    box.write("HANDOFF.md", f"# Handoff\n\n## Paint\n{notes}\n## Current focus\n{first}{rest}")
    assert first in briefing(box)


@pytest.mark.parametrize("title", ["# Lessons", "# Lessons Learned", "# Shop\n\n## Rules", "# 教训"])
def test_a_long_list_of_lessons_is_chosen_from_by_the_item(box, title):
    lessons = items("- The widget {} breaks when it gets a list.", 150)
    box.write("lessons.md", f"{title}\n\n{lessons}- Never deploy on a Friday.\n{lessons.upper()}")
    text = briefing(box)
    assert "- Never deploy on a Friday." in text
    assert "cut short" not in text


def test_the_first_and_the_newest_lessons_are_given_before_those_between(box):
    lessons = items("- The widget {} breaks when it gets a list.", 300).splitlines()
    box.write("lessons.md", "\n".join(["# Lessons", *lessons]))
    text = briefing(box)
    assert [lessons[at] in text for at in (0, 150, -1)] == [True, False, True]
