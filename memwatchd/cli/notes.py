"""These commands store, find and tidy entries, and serve them to an agent."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import click

from memwatchd.base.app_dirs import AppDirs, find_app_dirs
from memwatchd.base.errors import Error, describe
from memwatchd.base.messages import _
from memwatchd.cli.output import (
    UsageError,
    is_run_by_agent,
    json_option,
    say,
    say_each,
    say_json,
    say_text,
    translated,
    warn,
)
from memwatchd.cli.targets import (
    directory_argument,
    project_or_personal,
    refuse_to_share_personal,
    require_project,
)
from memwatchd.memory.tags import IMPORTANCES, KINDS, NOTE_KINDS
from memwatchd.notes import model
from memwatchd.notes.queries import Filters, Found, Hit, ask, describe_found, request_work
from memwatchd.project.project import Project, personal_project
from memwatchd.project.registry import registered
from memwatchd.project.settings import Settings
from memwatchd.text.dates import read_day
from memwatchd.text.display import excerpt

_KIND = click.Choice(KINDS, case_sensitive=False)
_IMPORTANCE = click.Choice(IMPORTANCES, case_sensitive=False)
_BEFORE_ANY_DAY = "0"
_DAEMON_PATIENCE_SECONDS = 10
_EMBEDDING_BATCH = 256
_MAX_THREADS = 8  # Each takes about 5 MB.
_MIN_ENTRIES_FOR_PROGRESS_BAR = 200


@click.command()
@click.argument("text")
@click.option("--kind", type=_KIND, help="Default: decision, or that of the note which it replaces.")
@click.option("--importance", type=_IMPORTANCE, help="`high` joins every briefing.")
@click.option("--why", default="", help="The reason. A mistake needs one.")
@click.option("--instead", default="", help="What to do instead. A mistake needs this too.")
@click.option("--never-run", multiple=True, metavar="WORDS", help="A command to deny from now on.")
@click.option("--never-edit", multiple=True, metavar="GLOB", help="Files to protect from now on.")
@click.option("--replaces", metavar="ID", help="The entry that this one supersedes.")
@click.option("--personal", is_flag=True, help="Keep it in your own memory, for every project.")
@json_option
def remember(
    text: str,
    kind: str | None,
    importance: str | None,
    why: str,
    instead: str,
    never_run: tuple[str, ...],
    never_edit: tuple[str, ...],
    replaces: str | None,
    personal: bool,
    as_json: bool,
) -> None:
    """Store one entry, and show the closest ones already there."""
    from memwatchd.notes.personal import store_personal_note
    from memwatchd.notes.remember import Note, describe_remembered, store_note

    dirs = find_app_dirs()
    project = personal_project(dirs) if personal else require_project(dirs)
    note = Note(text, kind, importance, why, instead, replaces, never_run, never_edit, is_run_by_agent())
    if project.is_personal:
        stored = store_personal_note(dirs, note, Path.cwd().resolve())
    else:
        stored = store_note(dirs, project, note)
    stored = stored._replace(closest=_find_closest(dirs, project, note.text, stored.id))
    if as_json:
        say_json(stored._asdict() | {"closest": [hit._asdict() for hit in stored.closest]})
    else:
        say_text(describe_remembered(stored))


@click.command(context_settings={"ignore_unknown_options": True})  # A query may begin with a dash.
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 1000), default=5, show_default=True)
@click.option("--kind", "kinds", type=_KIND, multiple=True)
@click.option("--since", default="", metavar="DAY", help="A date, or an age such as 7d or 2w.")
@click.option("--until", default="", metavar="DAY")
@click.option("--min-importance", type=_IMPORTANCE, default="low")
@json_option
def recall(
    query: tuple[str, ...],
    limit: int,
    kinds: tuple[str, ...],
    since: str,
    until: str,
    min_importance: str,
    as_json: bool,
) -> None:
    """Search this project's memory by meaning and by keyword. With no QUERY, list the newest entries."""
    dirs = find_app_dirs()
    project = project_or_personal(dirs)
    words = " ".join(query)
    filters = Filters(kinds, read_day(since), read_day(until), min_importance)
    found = _search_in_daemon(dirs, project, words, limit, filters)
    if found is None:
        found = _search_here(dirs, project, words, limit, filters)
    if not as_json:
        say_text(describe_found(found))
        return
    for hit in found.hits:
        say_json(hit._asdict())
    if found.remark:
        warn(found.remark)


@click.command()
@click.argument("entry_id", metavar="ID")
def forget(entry_id: str) -> None:
    """Remove an entry. `undo` brings it back."""
    from memwatchd.notes.personal import forget_anywhere

    dirs = find_app_dirs()
    say(forget_anywhere(dirs, project_or_personal(dirs), entry_id, by_agent=is_run_by_agent()))


@click.command()
@click.option("--older-than", default="30d", show_default=True, metavar="DAY", help="For progress notes.")
@click.option("--dry-run", is_flag=True, help="List what would be moved.")
def prune(older_than: str, dry_run: bool) -> None:
    """Move old progress notes, and what is replaced or retired, to notes-archive.md."""
    from memwatchd.notes import notebook
    from memwatchd.notes import prune as pruning

    before = read_day(older_than) or _BEFORE_ANY_DAY
    dirs = find_app_dirs()
    with notebook.open_notebook(dirs, require_project(dirs)) as book:
        prunable = list(pruning.find_prunable(book, before))
        for entry in prunable:
            say(f"{entry.file.name}:{entry.number} {excerpt(entry.tags.body, 80)}")
        if not prunable:
            say(_("There is nothing to prune."))
        elif not dry_run:
            say_each(pruning.prune(book, before))


@click.command()
@click.option("--since", default="7d", show_default=True, metavar="DAY", help="A date, or an age.")
@click.option("--kind", "kinds", type=_KIND, multiple=True, help="Default: the four kinds of note.")
@click.option(
    "--out", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), help="Write a file a week."
)
@json_option
def export(since: str, kinds: tuple[str, ...], out: Path | None, as_json: bool) -> None:
    """Print or write a weekly decision record."""
    from memwatchd.notes import export as exporting
    from memwatchd.notes.notebook import open_notebook

    if out and as_json:
        raise UsageError(_("--json prints its lines, and does not go with --out."))
    dirs = find_app_dirs()
    project = require_project(dirs)
    refuse_to_share_personal(project)
    with open_notebook(dirs, project) as book:
        hits = exporting.select(book, read_day(since) or _BEFORE_ANY_DAY, kinds or NOTE_KINDS)
        if out:
            say_each(exporting.write_weeks(book, out, hits))
    if not hits:
        warn(_("There are no entries to export."))
    if out:
        return
    for week, hits_of_week in exporting.by_week(hits):
        if as_json:
            for hit in hits_of_week:
                say_json(hit._asdict())
        else:
            say_text(exporting.markdown(week, hits_of_week))


@click.command()
@directory_argument
def index(directory: Path | None) -> None:
    """Bring the search index up to date, downloading the model if it is missing."""
    from memwatchd.notes.search import Searcher

    dirs = find_app_dirs()
    project = require_project(dirs, directory)
    with closing(Searcher(dirs, project)) as searcher:
        searcher.refresh()
        count = searcher.index.count()
        _await_download(dirs)
        try:
            model.download_model(dirs, project.settings)
        except Error as error:
            say(str(error))
            say(_("Entries that can be searched by keyword only: {count:,}", count=count))
            return
        waiting = searcher.index.unembedded()
        is_quick = waiting < _MIN_ENTRIES_FOR_PROGRESS_BAR
        label = translated(_("Embedding"))
        threads = min(os.cpu_count() or 1, _MAX_THREADS)
        with click.progressbar(length=waiting, label=label, file=sys.stderr, hidden=is_quick) as bar:
            while searcher.catch_up(_EMBEDDING_BATCH, threads):  # The daemon may be doing some of them too.
                bar.update(waiting - searcher.index.unembedded() - bar.pos)
        say(_("Entries that can be searched by meaning and by keyword: {count:,}", count=count))


@click.command(hidden=True)
def download() -> None:
    """Download the model for `setup`, and have the daemon embed every project's entries with it."""
    dirs = find_app_dirs()
    model.download_model(dirs, Settings())
    for root in registered(dirs):
        request_work(dirs, root)


@click.command()
@directory_argument
@click.option("--plugin", is_flag=True, hidden=True)
def mcp(directory: Path | None, plugin: bool) -> None:
    """Serve the memory over MCP, on stdin and stdout."""
    if plugin:
        from memwatchd.hooks.plugin_server import serve_for_plugin as serve
    else:
        from memwatchd.hooks.mcp_server import serve

    serve(find_app_dirs(), (directory or Path.cwd()).resolve())


def _await_download(dirs: AppDirs) -> None:
    """If another process is downloading the model, show its progress until it ends."""
    if not model.is_downloading(dirs):
        return
    label = translated(_("Downloading the model"))
    with click.progressbar(length=model.MEGABYTES, label=label, file=sys.stderr) as bar:
        while model.is_downloading(dirs):
            bar.update(max(model.downloaded_megabytes() - bar.pos, 0))
            time.sleep(0.2)


def _find_closest(dirs: AppDirs, project: Project, text: str, other_than: str) -> list[Hit]:
    """Return what a new entry may contradict. Only if the daemon does not answer is the model loaded here."""
    question = {"root": str(project.root), "closest": text, "other_than": other_than}
    if (hits := ask(dirs, question, _DAEMON_PATIENCE_SECONDS)) is not None:
        return [Hit(*fields) for fields in hits]
    from memwatchd.notes.search import find_closest

    return find_closest(dirs, project, text, other_than)


def _search_in_daemon(
    dirs: AppDirs, project: Project, query: str, limit: int, filters: Filters
) -> Found | None:
    """Search with the model that the daemon has loaded. Return None if it does not answer."""
    request_work(dirs, project.root)  # So that it has the model next time, and embeds what is left.
    question = {"root": str(project.root), "query": query, "limit": limit, "filters": filters}
    answer = ask(dirs, question, _DAEMON_PATIENCE_SECONDS)
    if not answer:
        return None
    hits, remark = answer
    return Found([Hit(*fields) for fields in hits], remark)


def _search_here(dirs: AppDirs, project: Project, query: str, limit: int, filters: Filters) -> Found:
    """Search in this process, which takes half a second more to load the model."""
    from memwatchd.notes.search import Searcher

    if query and not model.is_downloading(dirs):
        try:
            model.fetch_model_for_search(dirs, project.settings)
        except (Error, OSError) as error:
            warn(describe(error))
    with closing(Searcher(dirs, project)) as searcher:
        return searcher.search(query, limit, filters)
