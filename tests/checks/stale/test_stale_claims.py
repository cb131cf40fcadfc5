"""Which names a note claims to be there now."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document

from memwatchd.checks.stale.claims import can_be_stale, claims_in
from memwatchd.checks.stale.sources import defines
from memwatchd.project.listing import MemoryFile


def claimed(text, role="facts"):
    return [claim.written for claim in claims_in(document(text, role))]


@pytest.mark.parametrize(
    "text",
    [
        "- Start at `src/a.py`.",
        "@src/a.py",
        "| entry | **src/a.py** |",
        "# Handoff 2026-03-04\n\nStart at src/a.py.",
        "## Done\n\n- Much.\n\n## Next\n\n- Test `src/a.py`.",
        "## Before committing\n\n- Run `src/a.py`.",
        "## When a task is done\n\n- Run `src/a.py`.",
        "- Run `src/a.py`. It was slow at first.",
        "- Fixed a bug:\n  - in `src/b.py`\n- Run `src/a.py`.",
    ],
)
def test_the_present(text):
    assert claimed(text) == ["src/a.py"]


@pytest.mark.parametrize(
    "text",
    [
        "- `src/a.py` held the parser. We deleted it.",
        "- `src/a.py` no longer exists.",
        "- There is no `src/a.py`.",
        "- `src/a.py` 已删除。",
        "- `src/a.py` を削除。",
        "- Added `src/a.py`.",
        "- [x] Write `src/a.py`",
        "- ~~Run `src/a.py`~~",
        "- 2026-03-04: the bug is in `src/a.py`.",
        "## 2026-03-04\n\n### Parser\n\n- It is in `src/a.py`.",
        "## Recent changes\n\n- `src/a.py` has a cache.",
        "Recent changes\n--------------\n\n- `src/a.py` has a cache.",
        "**Removed:**\n\n- `src/a.py`",
        "- If `src/a.py` exists, read it.",
        "- Handlers, such as `src/a.py`, are small.",
        "- Run `cat tasks/285/pr.md`.",
        "- The code compiles to `public/js/`.",
        "- Create `src/a.py`.",
        "- Name tests like `user_test.py`.",
        "- `src/<name>/a.py`, `src/*.py`, `$HOME/a.py`, `/etc/a.conf` and https://a.org/src/a.py",
        "- Proposals are in `changes/`, as `changes/<id>/a.md`.",
        "- `Client`",
    ],
)
def test_the_past_the_possible_and_the_foreign(text):
    assert claimed(text) == []


def test_a_lesson_claims_only_what_it_names_exactly():
    assert claimed("- `BigParser` in `a.py` hangs; run `bin/check.sh`.", "lessons") == ["bin/check.sh"]


@pytest.mark.parametrize(
    ("name", "role", "checked"),
    [
        ("deploys.md", "topic", True),
        ("release-checklist.md", "topic", True),
        ("cache-migration-plan.md", "topic", False),
        ("diary.md", "diary", False),
        ("old.md", "archive", False),
        ("monitor.md", "log", False),
    ],
)
def test_records_are_not_checked(name, role, checked):
    assert can_be_stale(MemoryFile(Path(name), name, role)) == checked


@pytest.mark.parametrize(
    ("code", "defined"),
    [
        ("export const loadUser = () => {}", True),
        ("func (s *Store) loadUser(id int) {", True),
        ("    public static User loadUser(int id) {", True),
        ("  async loadUser(id: string): Promise<User> {", True),
        ("  const loadUser = useThing()", False),
        ("import { loadUser } from 'library'", False),
        ("// function loadUser is theirs", False),
        ("  loadUser() {\n    super.loadUser()", False),
        ("def loadUsers():", False),
    ],
)
def test_definitions(code, defined):
    assert defines(code.encode(), "loadUser") == defined


@given(st.lists(st.sampled_from([*"`[]()<> /.#\r\n文é", "a.md", "src", "FooBar", "make x", "://", "**"])))
def test_a_claims_place_holds_its_name(pieces):
    data = "".join(pieces).encode()
    for claim in claims_in(document(data)):
        assert data.startswith(claim.written.encode(), claim.start)
        assert claim.kind == "script" or claim.written == claim.name
