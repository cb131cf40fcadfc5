"""What `remember` takes for a repeat, and what its reply says."""

from datetime import date

import pytest

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import Error
from memwatchd.notes.briefing import brief
from memwatchd.notes.remember import Note, describe_remembered, essential_words, store_note


def remember(box, text, **fields):
    return store_note(find_app_dirs(), box.load(), Note(text, **fields))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Releases are cut from stable.", "releases are cut from STABLE!"),
        ("Use `pnpm`, not npm", "use pnpm - not npm..."),
        ('Don\'t say "done"', "Don’t say “done”."),
        ("我们用 pnpm，不用 npm。", "我们用pnpm, 不用npm"),
    ],
)
def test_case_and_punctuation_make_no_new_note(one, other):
    assert essential_words(one) == essential_words(other)


@pytest.mark.parametrize(
    "pair",
    [
        "v1.2|v12",
        "-f|f",
        "-f|-F",
        ".env|env",
        "C++|C",
        "C#|C",
        "1,5|15",
        "git add .|git add",
        "`!ok`|`ok`",
        "`Foo`|`foo`",
        "*.log|log",
        "a != b|a = b",
        "5%|5",
        "3 - 1|3 1",
        "src/App|src/app",
        "不用|用",
    ],
)
def test_a_mark_that_means_something_does(pair):
    one, other = pair.split("|")
    assert essential_words(f"Use {one}") != essential_words(f"Use {other}")


@pytest.mark.parametrize("replacing", [True, False])
def test_a_repeat_takes_the_kind_and_importance_that_are_given(box, replacing):
    first = remember(box, "We use pnpm.")
    replaces = first.id if replacing else None
    again = remember(box, "We use pnpm.", kind="convention", importance="high", replaces=replaces)
    assert (again.id, again.is_new, again.retagged) == (first.id, False, True)
    assert not remember(box, "we use pnpm").retagged
    assert box.read("notes.md").endswith(f" convention high #{first.id}] We use pnpm.\n")
    assert box.read("notes.md").count("pnpm") == 1


def test_a_hand_written_entry_gets_a_tag_and_keeps_its_id(box):
    box.write("notes.md", "- We use pnpm.\r\n")
    entry_id = remember(box, "We use pnpm.").id
    assert remember(box, "We use pnpm.", importance="high").id == entry_id
    assert box.read("notes.md").endswith(f" decision high #{entry_id}] We use pnpm.\r\n")


def test_replacing_an_entry_corrects_its_case(box):
    first = remember(box, "We host on github")
    assert remember(box, "We host on GitHub.", replaces=first.id).replaced == first.id


def test_the_reply_says_when_git_tracks_the_file(box):
    box.commit()
    assert "git tracks" not in describe_remembered(remember(box, "We use pnpm."))
    box.git("add", "--force", "memory/notes.md")
    assert "git tracks memory/notes.md" in describe_remembered(remember(box, "We deploy on Fridays."))


def test_a_word_or_two_in_common_make_nothing_close(box):
    box.write("MEMORY.md", "- The settings page has three tabs, which use the router.\n- We use Postgres.\n")
    assert box.json("remember", "Use tabs")[0]["closest"] == []


def test_only_what_is_close_is_listed(box):
    box.write("MEMORY.md", "- The request timeout is 30 seconds.\n- Each pull request needs a review.\n")
    (reply,) = box.json("remember", "The request timeout is 60 seconds.")
    assert [hit["line"] for hit in reply["closest"]] == [1]


@pytest.mark.parametrize(("name", "kind"), [("notes.md", "decision"), ("mistakes.md", "mistake")])
@pytest.mark.parametrize(
    "text",
    [
        "# Ours\n\n- stays\n\nEverything below is historical.\n\n## Earlier\n- gone\n",
        "- stays\n\n# Earlier (superseded)\n- gone\n",
        "- stays\n\n# Scratch\n<!-- memwatchd: never -->\n\n- gone\n",
        "- stays\n\n<!-- memwatchd: never -->\n## Scratch\n- gone\n",
        "- stays\n<!-- memwatchd: never -->\n## Scratch\n- gone\n",
        "- stays\r\n\r\n<!-- memwatchd: never -->\r\n\r\n## Scratch\r\n- gone",
        "## One\n- stays\n\n## Two\n- gone\n\n<!-- memwatchd: never -->\n",
        "# Ours\n- stays\n- gone\n\n<!-- memwatchd: never -->\n",
    ],
)
def test_a_note_is_never_put_under_a_mark_that_hides_it(box, name, kind, text):
    box.write(name, text)
    remember(box, "It is fresh.", kind=kind, why="Haste", instead="Wait")
    briefing = brief(find_app_dirs(), box.load()).text
    assert [word in briefing for word in ("fresh", "stays", "gone")] == [True, True, False]


@pytest.mark.parametrize("first", ["2020-01-03", date.today().isoformat()])
def test_a_diary_entry_does_not_part_a_comment_from_its_day(box, first):
    marked = "<!-- memwatchd: never -->\n## {}\n- gone\n\n"
    days = marked.format(first) if first < "2021" else f"## {first}\n- a\n\n" + marked.format("2020-01-03")
    box.write("diary.md", f"# Diary\n\n{days}## 2020-01-02\n- b\n\n## 2020-01-01\n- c\n")
    remember(box, "It is fresh.", kind="diary")
    above, comment, _below = box.read("diary.md").partition(marked.format("2020-01-03"))
    assert (bool(comment), "fresh" in above, above.count(f"## {date.today()}")) == (True, True, 1)


def test_a_mistake_with_no_place_but_under_a_dangling_comment_is_refused(box):
    box.write("mistakes.md", text := "- a\n- private\n\n<!-- memwatchd: never -->\n")
    with pytest.raises(Error, match="take over a mark"):
        remember(box, "It is fresh.", kind="mistake", why="Haste", instead="Wait")
    assert box.read("mistakes.md") == text


def test_the_error_for_half_a_mistake_names_the_options(box):
    said = box.cli("remember", "--kind", "mistake", "Broke the build", expect=2)
    assert ("--why" in said, "--instead" in said) == (True, True)


def test_a_mark_on_the_whole_file_stays_on_its_first_line(box):
    box.write("notes.md", before := "<!-- memwatchd: never -->\n\n- Only for recall.\n")
    remember(box, "It is fresh.")
    assert box.read("notes.md").startswith(before)
