"""The part of `review` that is about claims: the agent's verdicts that wait, and then the doubtful claims."""

import time
from collections.abc import Callable

import click

from memwatchd.base.app_dirs import AppDirs
from memwatchd.base.messages import _
from memwatchd.cli.output import say, say_text, translated
from memwatchd.notes.ages import DAY
from memwatchd.notes.notebook import open_notebook
from memwatchd.notes.tidy.claims import Claim
from memwatchd.notes.tidy.doubts import Doubt
from memwatchd.notes.tidy.pages import evidence_shown, next_page
from memwatchd.notes.tidy.verdicts import Bench, describe_batch
from memwatchd.project.project import Project
from memwatchd.store.database import Database
from memwatchd.store.verdicts import Verdict, drop_verdict, waiting_verdicts

_PROPOSALS = {
    "retire": _("The agent would retire this, because: {text}"),
    "replace": _("The agent would replace this with: {text}"),
}
_REASON = "a person found it no longer true"


class ClaimReview:
    """Asks the person about claims. All that they change in one review is one batch."""

    def __init__(
        self, db: Database, dirs: AppDirs, project: Project, read_action: Callable[[list[str]], str]
    ) -> None:
        self._db = db
        self._dirs = dirs
        self._project = project
        self._root = project.main_or_self.root
        self._read_action = read_action
        self._batch: int | None = None
        self._asked: set[str] = set()

    def run(self) -> bool:
        """Ask until the person quits, and return whether there was anything to ask."""
        try:
            if self._ask_about_waiting():
                self._ask_about_doubts()
        finally:  # Ctrl-C, too, leaves the verdicts so far in place.
            if self._batch:
                say(describe_batch(self._batch))
        return bool(self._asked)

    def _ask_about_waiting(self) -> bool:
        """Offer each of the agent's verdicts, and return False if the person quits."""
        waiting = waiting_verdicts(self._db, self._root)
        if not waiting:
            return True
        with open_notebook(self._dirs, self._project) as book:
            claims = Bench(book, by_agent=False).claims
        say()
        say(_("The agent's verdicts that wait for you: {count:,}", count=len(waiting)))
        for number, verdict in enumerate(waiting, 1):
            if verdict.id not in claims:  # Its text has changed since.
                drop_verdict(self._db, self._root, verdict.id)
                continue
            self._show(claims[verdict.id], f"[{number}/{len(waiting)}]")
            say_text(_PROPOSALS[verdict.action].format(text=verdict.text))
            action = self._read_action(["accept", "keep", "skip", "quit"])
            if action == "quit":
                return False
            if action != "skip":
                self._apply(verdict if action == "accept" else Verdict(verdict.id, "keep"))
        return True

    def _ask_about_doubts(self) -> None:
        doubts = list(filter(_has_aged, next_page(self._db, self._project, set()).doubts))
        if doubts:
            say()
            say(_("The most doubtful claims, which may have expired: {count:,}", count=len(doubts)))
        for number, doubt in enumerate(doubts, 1):
            claim_id = doubt.claim.id
            self._show(doubt.claim, f"[{number}/{len(doubts)}]")
            say(_("It was written on {day}, and may have expired.", day=doubt.age.day))
            for evidence in evidence_shown(doubt):
                say(f"> {evidence}", "cyan")
            action = self._read_action(["retire", "correct", "keep", "skip", "quit"])
            if action == "quit":
                return
            if action == "retire":
                self._apply(Verdict(claim_id, "retire", _REASON))
            elif action == "correct":
                self._apply(Verdict(claim_id, "replace", click.prompt(translated(_("What is true now")))))
            elif action == "keep":
                self._apply(Verdict(claim_id, "keep"))

    def _show(self, claim: Claim, progress: str) -> None:
        self._asked.add(claim.id)
        say()
        say(
            " / ".join([f"{progress} {claim.place}", *(section.name for section in claim.sections[-1:])]),
            "yellow",
        )
        for line in claim.text.split("\n"):
            say(f"| {line}")

    def _apply(self, verdict: Verdict) -> None:
        with open_notebook(self._dirs, self._project) as book:
            bench = Bench(book, by_agent=False, batch=self._batch)
            (outcome,) = bench.judge([verdict])
        self._batch = bench.batch
        say(outcome.message, "red" if outcome.result == "refused" else "green")


def _has_aged(doubt: Doubt) -> bool:
    """Return whether anything can have overtaken a claim, so that it is worth a person's time."""
    return bool(doubt.evidence) or time.time() - doubt.age.written > DAY
