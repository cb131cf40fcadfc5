"""What is private stays so: new files beside ignored memory, and a client's own memory."""

import pytest
from support import create

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.findings import Finding
from memwatchd.memory.document import repair_options_for
from memwatchd.notes.notebook import open_notebook
from memwatchd.project.client_memory import client_folder, set_client_folder
from memwatchd.project.layout import LoadLimit
from memwatchd.store.files import undismissed
from memwatchd.text.edits import Edit

BANK = ["memory-bank/activeContext.md", "memory-bank/projectbrief.md"]
FOLDER = ["memory/MEMORY.md", "memory/HANDOFF.md", "memory/odds.md"]
DAYS = ["MEMORY.md", "memory/2026-03-03.md", "memory/2026-03-04.md"]


@pytest.mark.parametrize(
    ("memory", "ignored", "new", "is_private"),
    [
        (BANK, "memory-bank/", "memory/notes.md", True),
        (FOLDER, "MEMORY.md", "memory/mistakes.md", True),
        (FOLDER, "odds.md", "memory/notes.md", False),
        (DAYS, "2026-03-04.md", "memory/2026-03-05.md", True),
        (DAYS, "/MEMORY.md", "memory/2026-03-05.md", False),
    ],
)
def test_a_new_file_is_as_private_as_the_memory_beside_it(box, memory, ignored, new, is_private):
    create(box.root, memory)
    create(box.root, {".gitignore": ignored})
    box.commit()
    with open_notebook(find_app_dirs(), box.load()) as book:
        book.change(book.file_at(box.root / new), "remember", "", lambda _document: [Edit(0, 0, b"- a\n")])
    assert (box.root / new).exists()
    assert box.git("status", "--porcelain", "--untracked-files") == ("" if is_private else f"?? {new}")


def test_init_leaves_nothing_to_commit_beside_private_memory(box):
    create(box.root, [*BANK, "TODO.md"])
    create(box.root, {".gitignore": "memory-bank/\nTODO.md\n"})
    box.commit()
    assert "private and may not be memory: TODO.md" in box.cli("init")
    assert box.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "settings",
    [
        'markers = ["deploy"]\ncodepages = ["cp1251"]\ndismissed = ["3f2a9c1b07de"]',
        'exclude = ["**/MEMORY.md"]',
        '[roles]\narchive = ["**/MEMORY.md"]',
        'folder = "{folder}"',
        'files = ["{folder}/raw.md"]',
    ],
)
def test_a_projects_settings_do_not_reach_a_clients_own_memory(box, tmp_path, settings):
    folder = create(tmp_path.resolve() / "client", ["MEMORY.md", "raw.md"])
    dirs = find_app_dirs()
    dirs.create()
    limit = LoadLimit("Codex", "MEMORY.md", only=("MEMORY.md",))
    set_client_folder(dirs, box.root, "codex", client_folder(folder, limit))
    files = box.listing().files
    options = repair_options_for(box.load(), files[folder / "MEMORY.md"])
    box.settings(settings.format(folder=folder.as_posix()))
    assert [(f.path, f.role, f.is_loaded_by_client) for f in box.listing().files.values()] == [
        (path, "facts", True) for path in files
    ]
    file = files[folder / "MEMORY.md"]
    assert repair_options_for(box.load(), file) == options
    finding = Finding(file.name, 1, "secret", "found", {}, key="3f2a9c1b07de")
    assert undismissed(None, box.load(), [finding]) == [finding]
