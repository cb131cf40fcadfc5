"""Goes once its callers use `store_note`."""

from memwatchd.notes.remember import Note, Remembered
from memwatchd.notes.remember import store_note as store_note  # noqa: PLC0414
from memwatchd.notes.search import Searcher, find_closest
from memwatchd.project.app_dirs import AppDirs


def remember(dirs: AppDirs, searcher: Searcher, note: Note) -> Remembered:
    done = store_note(dirs, searcher.project, note)
    return done._replace(closest=find_closest(dirs, searcher.project, note.text, done.id))
