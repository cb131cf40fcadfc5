"""`tidy` prints the claims that have most likely expired, and takes verdicts. `review` takes them by key."""

import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import click

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs, find_app_dirs
from memwatchd.base.messages import _
from memwatchd.cli.output import UsageError, is_run_by_agent, json_option, say, say_json, say_text
from memwatchd.cli.targets import require_project
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.tidy.pages import next_page
from memwatchd.notes.tidy.verdicts import Bench, describe_batch
from memwatchd.project.project import Project
from memwatchd.store.database import open_database
from memwatchd.store.verdicts import Verdict

_SITTING_SECONDS = 3600  # After so long a pause, the list starts again.
_HOW_TO_JUDGE = """\
Give all your verdicts in one command, repeating the options.
memwatchd tidy --retire ID --why 'what shows it' --replace ID 'what is true now' --keep ID,ID
Where a whole section or file has expired, give its id."""
_COLOURS = {"refused": "red", "waiting": "yellow"}


@click.command()
@click.option("--retire", multiple=True, metavar="ID", help="Mark a claim as no longer true.")
@click.option("--why", multiple=True, metavar="TEXT", help="The reason: one for each --retire, or for all.")
@click.option(
    "--replace", multiple=True, nargs=2, metavar="ID TEXT", help="Correct a claim that is partly true."
)
@click.option("--keep", multiple=True, metavar="ID", help="Record that a claim holds.")
@click.option("--restart", is_flag=True, help="List from the top, not from where the last call stopped.")
@json_option
def tidy(
    retire: tuple[str, ...],
    why: tuple[str, ...],
    replace: tuple[tuple[str, str], ...],
    keep: tuple[str, ...],
    restart: bool,
    as_json: bool,
) -> None:
    """List the claims that have most likely expired, with their evidence, or apply verdicts on them.

    Repeat the options to give a batch of verdicts, which one `undo` reverses. Nothing is ever deleted.
    """
    if len(why) != len(retire) and not (retire and len(why) == 1):
        raise UsageError(_("Give one --why for each --retire, or one for all of them."))
    reasons = why * len(retire) if len(why) == 1 else why
    verdicts = [Verdict(claim_id, "replace", text) for claim_id, text in replace]
    for ids, reason in zip(retire, reasons, strict=True):
        verdicts += [Verdict(claim_id, "retire", reason) for claim_id in ids.split(",")]
    verdicts += [Verdict(claim_id, "keep") for ids in keep for claim_id in ids.split(",")]

    dirs = find_app_dirs()
    project = require_project(dirs)
    if not verdicts:
        _say_page(dirs, project, restart=restart, as_json=as_json)
        return
    with open_notebook(dirs, project) as book:
        bench = Bench(book, by_agent=is_run_by_agent())
        outcomes = bench.judge(verdicts)
    for outcome in outcomes:
        if as_json:
            say_json(outcome._asdict() | {"change": bench.batch})
        else:
            say(outcome.message, _COLOURS.get(outcome.result))
    if bench.batch and not as_json:
        say(describe_batch(bench.batch))
    sys.exit(1 if any(outcome.result == "refused" for outcome in outcomes) else 0)


def _say_page(dirs: AppDirs, project: Project, *, restart: bool, as_json: bool) -> None:
    """Print the next page. Each format keeps its own place, so that the two can be read side by side."""
    bookmark = dirs.cache_file(project.root, "tidy-json" if as_json else "tidy")
    shown = set() if restart else _read_bookmark(bookmark)
    with closing(open_database(dirs.state)) as db:
        page = next_page(db, project, shown)
    bookmark.parent.mkdir(mode=FOLDER_MODE, exist_ok=True)
    bookmark.write_text(" ".join(page.shown), encoding="ascii")
    if as_json:
        for claim in page.claims:
            say_json(claim)
    else:
        say_text(page.with_closing(_HOW_TO_JUDGE))


def _read_bookmark(path: Path) -> set[str]:
    """Return the ids of the claims that have been listed in this sitting."""
    with suppress(OSError):
        if abs(time.time() - path.stat().st_mtime) < _SITTING_SECONDS:
            return set(path.read_text(encoding="ascii", errors="ignore").split())
    return set()
