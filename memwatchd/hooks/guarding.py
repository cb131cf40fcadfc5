"""Do the guard's work at the moments when the agent needs it, whether or not the daemon is running.

A memory file gets its pass just before the agent reads it, or edits a damaged one: given bad bytes, one
client suggests deleting the file, and most replace them for good at the next edit. The handoff reminder
comes just after the agent's own commit.
"""

import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from memwatchd.base.errors import Busy
from memwatchd.base.findings import Finding
from memwatchd.checks import check_of, describe_finding
from memwatchd.clients import Reply
from memwatchd.guard import Guard
from memwatchd.guard.handoff import commits_since, is_due, observe, reminder_for
from memwatchd.hooks.call import Call, add_record, read_records
from memwatchd.hooks.gate import note_whole_read
from memwatchd.hooks.masking import EDITING_ADVICE, documents_with_secrets, in_place_of_reads, text_for_agent
from memwatchd.project.listing import Listing, MemoryFile
from memwatchd.project.project import Project, load_project, personal_project
from memwatchd.store.database import open_database
from memwatchd.store.files import read
from memwatchd.store.secrets import learn_secrets
from memwatchd.text.display import printable
from memwatchd.text.formatting import cut

_GUARD_SECONDS = 2.5
_DATABASE_SECONDS = 1
_CLOCK_TICK_SECONDS = 0.05  # Git reads a coarser clock, which can still show the second before ours.


def guard_before_read(call: Call) -> Reply | None:
    """Repair the memory files that a tool is about to show, and see that it shows nothing unsafe.

    Hidden text denies the read. So does a secret, unless the client lets us mask the tool's output.
    """
    found = guard_files(call, call.read_files)
    blocking = [(project, file, each) for project, file, each in found if check_of(each).blocks_reading]
    if blocking:
        project, file, _finding = blocking[0]
        keys = [finding.key for _project, other, finding in blocking if other == file]
        note_whole_read(call, file.path)
        return Reply(denial=cut(_visible_text(project, file, keys), call.client.context_limit))
    if not call.client.replaces_output:
        return _deny_read_of_secrets(call)
    if call.client.takes_context_before_tool and documents_with_secrets(call, call.read_files):
        return Reply(f"memwatchd: {EDITING_ADVICE}")
    return None


def _deny_read_of_secrets(call: Call) -> Reply | None:
    """Return a denial that gives the masked text instead, if a tool is about to show a secret."""
    texts = in_place_of_reads(call, call.read_files)
    for path in texts:
        note_whole_read(call, path)
    denial = "\n\n".join(["memwatchd: nothing in this call was run.", *texts.values()])
    return Reply(denial=cut(denial, call.client.context_limit)) if texts else None


def guard_files(call: Call, paths: list[Path]) -> list[tuple[Project, MemoryFile, Finding]]:
    """Run the guard's pass on those of the paths that are memory, and return what it found where."""
    found = []
    projects = projects_with_memory(load_project(call.dirs, call.root))
    if call.dirs.personal_file in paths:
        projects.append(personal_project(call.dirs))
    for project in projects:
        listed = Listing(project).files
        files = {listed[path].name: listed[path] for path in paths if path in listed}
        if not files:
            continue
        with closing(open_database(call.dirs.state, timeout=_DATABASE_SECONDS)) as db:
            guard = Guard(db, call.dirs.state, "hook" if call.is_registered else "check")
            for finding in guard.visit_all([(project, file) for file in files.values()], _GUARD_SECONDS):
                if finding.path in files:
                    found.append((project, files[finding.path], finding))
    return found


def projects_with_memory(project: Project) -> list[Project]:
    """Return a project and, if it is a linked worktree, the main one, whose memory it may use."""
    return [project, project.main] if project.main else [project]


def remind_of_handoff(call: Call, started: float) -> str:
    """Return a reminder for the agent, if a commit was made since `started` and the handoff is behind."""
    project = load_project(call.dirs, call.root)
    if project.repository is None:
        return ""
    commits = commits_since(project.repository, project.root, started - _CLOCK_TICK_SECONDS)
    if not commits:
        return ""
    commit = commits[-1]
    reminders = read_records(call.session_file("reminded"))
    if any(reminder["commit"] == commit.id for reminder in reminders):
        return ""
    last_reminded = reminders[-1]["time"] if reminders else 0
    listing = Listing(project.memory_owner)
    with closing(open_database(call.dirs.state, timeout=_DATABASE_SECONDS)) as db, suppress(Busy):
        learn_secrets(db, listing)  # The reminder quotes the commit's subject.
        observe(db, listing, settled=True)
        if is_due(db, listing, commit, last_reminded, datetime.now()):
            add_record(call.session_file("reminded"), {"commit": commit.id, "time": time.time()})
            finding = reminder_for(listing, commit)
            from memwatchd.notes.tidy.moments import maybe_finished  # Few calls get this far.

            finished = maybe_finished(db, project, commit.id)
            return f"memwatchd: {finding.path} {describe_finding(finding)}.{finished}"
    return ""


def _visible_text(project: Project, file: MemoryFile, keys: list[str]) -> str:
    """Return what the agent is given in place of a file whose hidden text the client would pass on."""
    return (
        f"memwatchd: {printable(file.name)} holds text that a person cannot see, so here it is without that. "
        f"To edit it, or if it is cut short here, first run `memwatchd fix --accept {' '.join(keys)}`.\n\n"
        f"{text_for_agent(read(project, file))}"
    )
