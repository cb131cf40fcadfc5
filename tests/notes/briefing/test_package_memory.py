"""A conversation that starts in a package is briefed on that package's own memory first."""

from support import create, memwatchd

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.briefing import brief

FILES = {
    "memory/HANDOFF.md": "- The release waits for the audit.\n",
    "packages/api/memory/HANDOFF.md": "- Refunds are half done.\n",
    "packages/api/memory/MEMORY.md": "- Amounts are in cents.\n",
    "packages/web/memory/HANDOFF.md": "- The cart is being redrawn.\n",
}


def briefing(box, start, limit=10_000):
    return brief(find_app_dirs(), box.load(), limit, start=box.root / start).text


def test_the_package_comes_first_and_its_neighbour_not_at_all(box):
    create(box.root, FILES)
    text = memwatchd("context", cwd=box.root / "packages/api")
    assert text.index("in packages/api/") < text.index("Refunds") < text.index("cents") < text.index("audit")
    assert "packages/api/memory/HANDOFF.md" in text
    assert "cart" not in text
    assert "Refunds" not in briefing(box, ".")


def test_a_large_package_leaves_room_for_the_project(box):
    steps = "".join(f"- Next, move {'abcdefghij'[n % 10] * (n + 3)} to the ledger.\n" for n in range(90))
    create(box.root, FILES | {"packages/api/memory/HANDOFF.md": steps})
    text = briefing(box, "packages/api", 3000)
    assert len(text) <= 3000
    assert "ledger" in text
    assert "audit" in text


def test_a_file_that_the_settings_name_is_given_once(box):
    create(box.root, FILES)
    box.settings('[roles]\nhandoff = ["packages/*/memory/HANDOFF.md"]')
    text = briefing(box, "packages/web")
    assert text.count("cart") == 1
    assert text.index("cart") < text.index("audit")


def test_a_secret_that_the_package_gives_away_is_masked_everywhere(box):
    value = "Zq7" + "vK2m" + "Xw9tR4"
    create(box.root, FILES | {"packages/api/memory/MEMORY.md": f"- The database password is {value}\n"})
    create(box.root, {"memory/HANDOFF.md": f"- Next, try {value} again.\n"})
    text = briefing(box, "packages/api")
    assert "Next, try" in text
    assert value not in text


def test_a_project_without_notes_does_not_deny_the_package_s(box):
    create(box.root, {"packages/api/HANDOFF.md": "- Refunds are half done.\n"})
    text = briefing(box, "packages/api")
    assert "Refunds" in text
    assert "no notes" not in text
