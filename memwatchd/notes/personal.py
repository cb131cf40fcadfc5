"""Add to the person's own memory, which reaches every project, and find what is in it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.daemon_status import seems_to_guard
from memwatchd.base.desktop import Buttons, NoAnswer, show
from memwatchd.base.errors import Error, SettingsError
from memwatchd.base.language import translate
from memwatchd.base.messages import _
from memwatchd.notes.additions import tell_additions
from memwatchd.notes.notebook import LOCK_SECONDS, forget, open_notebook
from memwatchd.notes.remember import Note, Remembered, store_note
from memwatchd.project.locate import find_root
from memwatchd.project.project import Project, load_project, personal_project
from memwatchd.project.settings import choose_language


def store_personal_note(
    dirs: AppDirs, note: Note, folder: Path, patience: float = LOCK_SECONDS
) -> Remembered:
    """Store a note for every project, without the secrets of the one around `folder`, and tell the person."""
    personal = personal_project(dirs)
    try:
        return store_note(dirs, personal, note, patience, origin=_project_around(dirs, folder))
    finally:
        # The daemon does it better: it has the desktop's address, and can wait for a button.
        if not seems_to_guard(dirs, personal.root):
            notify_of_additions(dirs)


def notify_of_additions(dirs: AppDirs, buttons: Callable[[int, str], Buttons] | None = None) -> None:
    """Show each addition that is news on the desktop. `buttons` takes its change's id and the language."""

    def notify(change: int, words: str) -> None:
        language = choose_language(dirs, dirs.config)
        title = translate(_("memwatchd: added to your personal memory"), language)
        with suppress(NoAnswer):
            show(title, translate(words, language), buttons(change, language) if buttons else None)

    tell_additions(dirs, notify)


def forget_anywhere(dirs: AppDirs, project: Project, entry_id: str, *, by_agent: bool) -> str:
    """Remove an entry from a project or else from the personal memory, and return what to say."""
    if not _holds(dirs, project, entry_id) and dirs.personal_file.exists():
        project = personal_project(dirs)
    with open_notebook(dirs, project) as book:
        return forget(book, entry_id, by_agent=by_agent)


def _project_around(dirs: AppDirs, folder: Path) -> Project | None:
    """Return the project around a folder. Its settings, even broken ones, have no say in what is personal."""
    root = find_root(dirs, folder)
    if root is None:
        return None
    try:
        return load_project(dirs, root)
    except SettingsError:
        return Project(root)


def _holds(dirs: AppDirs, project: Project, entry_id: str) -> bool:
    with open_notebook(dirs, project) as book, suppress(Error):
        book.find(entry_id)
        return True
    return False
