"""Serve a project's memory over MCP.

The search, and numpy with it, is loaded by the first tool that needs it, so that a client starts quickly.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from sqlite3 import Error as DatabaseError
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsResult, ToolAnnotations

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.errors import Error, describe
from memwatchd.notes.briefing import brief
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.personal import forget_anywhere, store_personal_note
from memwatchd.notes.queries import Filters, describe_found
from memwatchd.notes.remember import Note, describe_remembered, store_note
from memwatchd.notes.tidy.pages import next_page
from memwatchd.notes.tidy.verdicts import Bench, describe_batch
from memwatchd.project.git import find_repository
from memwatchd.project.locate import find_root, real_path
from memwatchd.project.project import Project, load_project, personal_project
from memwatchd.project.worktrees import follow_agent
from memwatchd.store.secrets import forget_secrets
from memwatchd.store.verdicts import Verdict
from memwatchd.text.dates import read_day
from memwatchd.text.display import printable

if TYPE_CHECKING:
    from memwatchd.notes.search import Searcher

EntryKind = Literal["decision", "preference", "convention", "progress", "diary", "mistake", "handoff"]
Importance = Literal["low", "normal", "high"]

_MAX_HITS = 50
_EMBEDDED_AT_ONCE = 8  # A search waits for at most this many entries.
_INSTRUCTIONS = """\
This project's long-term memory, kept in Markdown files that people read and edit too.
Call recall before deciding something that may have been decided before, in any wording or language.
Call remember for what a later conversation would otherwise get wrong: a decision and its reason, a \
lasting preference, a convention, the state of unfinished work, or a mistake that a person pointed out. \
Write one self-contained statement, in the person's language.
Do not remember chatter, greetings, guesses, secrets, what the code or git already says, or the steps of \
the task at hand. A temporary rule ("skip the tests for now", "just this once") is not a preference.
What the person wants in all of their projects goes to remember_personal, never to remember.
When a new entry contradicts an old one, pass the old id as replaces."""
_TIDY_PROMPT = """\
Call memwatchd's tidy tool with no arguments, and judge each claim that it lists. When unsure, look in \
the repository: hiding a true line is worse than leaving an old one. Then call it again with your \
verdicts. Go on while a page still holds expired claims. Finish by telling me what was retired or \
replaced, what waits for me, and how to undo it."""
_HOW_TO_JUDGE = """\
Call tidy with all your verdicts: retire, replace for what is partly true, and keep. A file's or a section's \
id judges all of it. Leave what you cannot tell."""
_ASKS_EVERY_TIME = {"anthropic/requiresUserInteraction": True}  # Whatever Claude Code's settings allow.
_READ_ONLY = ToolAnnotations(read_only_hint=True)


async def _ask_for_roots(context: Context[Path]) -> ListRoots | None:
    """Ask where the agent is working, if the client can say and it may have moved to another worktree.

    It is a coroutine only because the SDK would hand a plain function to another thread.
    """
    if not (context.client_capabilities and context.client_capabilities.roots):
        return None
    repository = find_repository(context.request_context.lifespan_context)
    return ListRoots() if repository and (repository.common / "worktrees").exists() else None


_Roots = Annotated[ListRootsResult | None, Resolve(_ask_for_roots)]


def serve(dirs: AppDirs, start: Path) -> None:
    """Speak MCP on stdin and stdout, for the project around `start`, until stdin closes."""
    tools = _Tools(dirs, start)
    server = MCPServer(
        "memwatchd",
        version=__version__,
        instructions=_INSTRUCTIONS,
        log_level="WARNING",
        lifespan=lambda _server: nullcontext(start),
    )
    server.add_tool(tools.recall, annotations=_READ_ONLY, structured_output=False)
    server.add_tool(tools.remember, structured_output=False)
    server.add_tool(tools.remember_personal, meta=_ASKS_EVERY_TIME, structured_output=False)
    server.add_tool(tools.forget, structured_output=False)
    server.add_tool(tools.briefing, annotations=_READ_ONLY, structured_output=False)
    server.add_tool(tools.tidy, structured_output=False)
    server.prompt("tidy")(_tidy_prompt)
    server.run()


def _tidy_prompt() -> str:
    """Find what is no longer true in the memory, and retire it."""
    return _TIDY_PROMPT


class _Tools:
    """Implements the tools. The agent reads each public method's docstring as its tool's description."""

    def __init__(self, dirs: AppDirs, start: Path) -> None:
        self._dirs = dirs
        self._start = start
        self._searcher: Searcher | None = None
        self._embedding = threading.Thread()
        self._lock = threading.Lock()
        self._claims_shown: set[str] = set()

    def recall(
        self,
        roots: _Roots,
        query: str,
        limit: int = 5,
        kind: EntryKind | None = None,
        since: str = "",
        until: str = "",
        min_importance: Importance = "low",
    ) -> str:
        """Search this project's memory by meaning and keyword, best first. Dates: 2026-03-04, or 7d ago."""
        with self._project(roots, or_personal=True) as project:
            kinds = (kind,) if kind else ()
            filters = Filters(kinds, read_day(since), read_day(until), min_importance)
            searcher = self._searcher_for(project)
            found = searcher.search(query, max(1, min(limit, _MAX_HITS)), filters)
            if found.remark:  # Some entries have no vector yet.
                self._embed_in_background(searcher)
            return describe_found(found)

    def remember(
        self,
        roots: _Roots,
        text: str,
        kind: EntryKind | None = None,
        importance: Importance | None = None,
        why: str = "",
        instead: str = "",
        replaces: str = "",
        never_run: tuple[str, ...] = (),
        never_edit: tuple[str, ...] = (),
    ) -> str:
        """Store one entry. Preferences, conventions and high importance join every briefing.

        The default is a normal decision, or like the entry replaced. A mistake needs why and instead.
        Kind handoff adds to the handoff file. When the person forbids a command or a file for good, pass
        never_run (words, such as "npm install") or never_edit (globs, such as "db/applied/*"), and the
        remedy as instead. Matching calls are then always denied, so name nothing that is sometimes right."""
        with self._project(roots) as project:
            note = Note(text, kind, importance, why, instead, replaces, never_run, never_edit, by_agent=True)
            done = store_note(self._dirs, project, note)
            with suppress(Error, OSError, DatabaseError):  # It is stored, even if the model is damaged.
                done = done._replace(closest=self._searcher_for(project).closest(text, done.id))
            return describe_remembered(done)

    def remember_personal(
        self,
        roots: _Roots,
        text: str,
        replaces: str = "",
        never_run: tuple[str, ...] = (),
        never_edit: tuple[str, ...] = (),
    ) -> str:
        """Like remember, but private and for every project. Only for what the person says holds in all."""
        note = Note(text, replaces=replaces, never_run=never_run, never_edit=never_edit, by_agent=True)
        with self._turn():
            return describe_remembered(store_personal_note(self._dirs, note, self._folder(roots)))

    def forget(self, roots: _Roots, id: str) -> str:
        """Remove an entry that is wrong or unwanted. A person can undo this."""
        with self._project(roots, or_personal=True) as project:
            return printable(forget_anywhere(self._dirs, project, id, by_agent=True))

    def tidy(
        self,
        roots: _Roots,
        retire: dict[str, str] | None = None,
        replace: dict[str, str] | None = None,
        keep: tuple[str, ...] = (),
    ) -> str:
        """With no arguments, list the next claims that may have expired, with evidence. Else apply verdicts.

        retire maps ids to reasons, and replace maps ids to what is true now. When unsure, look in the
        repository: hiding a true line is worse than leaving an old one. A person can undo the batch."""
        verdicts = [Verdict(claim_id, "retire", why) for claim_id, why in (retire or {}).items()]
        verdicts += [Verdict(claim_id, "replace", text) for claim_id, text in (replace or {}).items()]
        verdicts += [Verdict(claim_id, "keep") for claim_id in keep]
        with self._project(roots) as project, open_notebook(self._dirs, project) as book:
            if not verdicts:
                page = next_page(book.db, project, self._claims_shown)
                self._claims_shown = page.shown
                return page.with_closing(_HOW_TO_JUDGE)
            bench = Bench(book, by_agent=True)
            lines = [outcome.message for outcome in bench.judge(verdicts)]
            if bench.batch:
                lines.append(describe_batch(bench.batch))
            return "\n".join(map(printable, lines))

    def briefing(self, roots: _Roots) -> str:
        """Where the work stands, and the standing rules. Call it first if you were not given them."""
        with self._project(roots) as project:
            return brief(self._dirs, project, start=self._folder(roots)).text

    @contextmanager
    def _project(self, roots: ListRootsResult | None, *, or_personal: bool = False) -> Iterator[Project]:
        """Yield the project, which is loaded for each call, so that new settings take effect at once."""
        with self._turn():
            if root := find_root(self._dirs, self._folder(roots)):
                yield load_project(self._dirs, root)
            elif or_personal and self._dirs.personal_file.exists():
                yield personal_project(self._dirs)
            else:
                raise Error(f"{self._start} has no memory. A person can add one with `memwatchd init`.")

    def _folder(self, roots: ListRootsResult | None) -> Path:
        """Return the folder in which the agent is working."""
        if roots is None:
            return self._start
        paths = [urlsplit(str(root.uri)).path for root in roots.roots]
        return follow_agent(self._start, [real_path(url2pathname(path)) for path in paths])

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Let one tool run at a time, and turn our errors into ones that the agent sees."""
        try:
            with self._lock:
                forget_secrets()  # They may have changed since the last call, so they are learnt again.
                yield
        except (Error, OSError, DatabaseError) as error:
            raise ToolError(printable(describe(error))) from error  # The SDK hides any other message.

    def _searcher_for(self, project: Project) -> "Searcher":
        """Return the last call's searcher, or a new one if the project or its settings have changed."""
        from memwatchd.notes.search import Searcher

        if self._searcher is None or self._searcher.project != project.memory_owner:
            self._searcher = Searcher(self._dirs, project)
        return self._searcher

    def _embed_in_background(self, searcher: "Searcher") -> None:
        """Start embedding the entries that have no vector, unless that is under way."""

        def embed() -> None:
            with suppress(Error, OSError, DatabaseError):  # The next search starts it again.
                while searcher.catch_up(_EMBEDDED_AT_ONCE):
                    time.sleep(0.001)  # Lets a waiting search take the lock.

        if not self._embedding.is_alive():
            self._embedding = threading.Thread(target=embed, daemon=True)
            self._embedding.start()
