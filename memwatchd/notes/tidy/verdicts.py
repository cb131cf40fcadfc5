"""Apply a batch of verdicts, so that one `undo` reverses them all. What the agent may not do has to wait.

A verdict is refused, and the rest of its batch applied, if the claim's words have changed, if it is marked
`always`, or if the mark would hide more or less than the claim.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from memwatchd.base.errors import Error
from memwatchd.base.messages import _
from memwatchd.checks.finished import LASTING_TITLE
from memwatchd.memory.document import Document
from memwatchd.memory.marks import read_marks
from memwatchd.memory.retired import retired_lines
from memwatchd.memory.rules import read_rules
from memwatchd.memory.tags import read_tags
from memwatchd.notes.briefing.cues import cues_in_text
from memwatchd.notes.notebook import Notebook
from memwatchd.notes.remember import refuse_if_marked
from memwatchd.notes.tidy.claims import Claim, FileClaims
from memwatchd.notes.tidy.doubts import Survey
from memwatchd.notes.tidy.marking import current_lines, replacing_edits, retiring_edits
from memwatchd.project.listing import MemoryFile
from memwatchd.store.secrets import learn_secrets
from memwatchd.store.verdicts import Verdict, add_to_batch, drop_verdict, save_verdict
from memwatchd.text.display import without_controls
from memwatchd.text.edits import Edit, apply
from memwatchd.text.secrets import mask

Result = Literal["retired", "replaced", "kept", "waiting", "refused"]

_MAX_CHARACTERS = {"retire": 300, "replace": 4000}
_PRECEDENCE = ("keep", "replace", "retire")
_DONE: dict[str, Result] = {"retire": "retired", "replace": "replaced"}
_SENTENCES = {
    "retired": _("Retired #{id} at {place}."),
    "replaced": _("Replaced #{id} at {place}."),
    "kept": _("Kept #{id} at {place}, until there is new evidence."),
    "waiting": _("#{id} at {place} waits for a person to accept it in `memwatchd review`: {reason}."),
    "refused": _("#{id} was refused. {reason}"),
}
_WRONG_EXTENT = _("A mark there would cover more or less than the claim. Judge its parts, or edit it.")
_UNKNOWN = _("No claim has this id: its text has changed since, or the id is mistyped. Run `tidy` again.")


class VerdictOutcome(NamedTuple):
    """Says what came of one verdict."""

    id: str
    result: Result
    place: str = ""
    reason: str = ""

    @property
    def message(self) -> str:
        return _SENTENCES[self.result].format(id=self.id, place=self.place, reason=self.reason)


class Bench:
    """Applies verdicts to one project. All that it changes is one batch."""

    def __init__(self, book: Notebook, *, by_agent: bool, batch: int | None = None) -> None:
        self.batch = batch
        """The id of the first change, which `undo` takes for all of them."""
        self._book = book
        self._by_agent = by_agent
        self._root = book.project.main_or_self.root
        learn_secrets(book.db, book.listing)

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """Every claim by its id, as the files stood when this was first asked."""
        claims: dict[str, Claim] = {}
        for file in self._book.listing.files.values():
            if file.policy.read_by_agents:
                with suppress(OSError, Error):  # `check` reports it.
                    claims |= FileClaims(self._book.read(file)).by_id()
        return claims

    def judge(self, verdicts: list[Verdict]) -> list[VerdictOutcome]:
        """Apply each verdict that can be, and return what came of each."""
        outcomes = []
        by_file: dict[MemoryFile, list[Verdict]] = defaultdict(list)
        stored = []
        judged = set()
        kept = []
        # Where claims overlap, a verdict gives way to one that keeps more in view.
        for given in sorted(verdicts, key=lambda verdict: _PRECEDENCE.index(verdict.action)):
            claim_id = given.id.strip().removeprefix("#").lower()
            try:
                claim = self.claims.get(claim_id)
                if claim is None:
                    raise Error(_UNKNOWN)
                if claim.id in judged:
                    raise Error(_("It has another verdict in this batch."))
                judged.add(claim.id)
                verdict = Verdict(claim.id, given.action, self._clean_text(given))
                if verdict.action == "keep":
                    kept.append(claim)
                    stored.append(verdict._replace(text=" ".join(self._survey.evidence_keys(claim))))
                    outcomes.append(VerdictOutcome(claim.id, "kept", claim.place))
                elif any(_is_within(other, claim) for other in kept):
                    raise Error(_WRONG_EXTENT)
                elif reason := self._check(claim, verdict, by_file.get(claim.document.file, [])):
                    stored.append(verdict)
                    outcomes.append(VerdictOutcome(claim.id, "waiting", claim.place, reason))
                else:
                    by_file[claim.document.file].append(verdict)
            except Error as error:
                outcomes.append(VerdictOutcome(claim_id, "refused", reason=str(error)))
        for file, of_file in by_file.items():
            outcomes += self._change(file, of_file)
        for verdict in stored:
            save_verdict(self._book.db, self._root, verdict, self.batch)
        return outcomes

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self._book.db, self._book.project)

    def _clean_text(self, verdict: Verdict) -> str:
        """Return a verdict's reason or new text as it may be written. Raises `Error` if it may not."""
        if verdict.action == "keep":
            return ""
        text = verdict.text.encode(errors="replace").decode().replace("\r\n", "\n").strip()
        limit = _MAX_CHARACTERS[verdict.action]
        if not 0 < len(text) <= limit:
            raise Error(_("It needs a reason, or a new text, of at most {limit:,} characters.", limit=limit))
        return mask(without_controls(text))

    def _check(self, claim: Claim, verdict: Verdict, earlier: list[Verdict]) -> str | None:
        """Try a verdict out, together with the `earlier` ones on its file.

        Return why it must wait, if it must, or raise `Error` if it cannot apply.
        """
        document = claim.document
        starts = {line.start for line in claim.lines}
        if starts <= retired_lines(document.agent_outline) or read_tags(claim.text).replaced_by:
            raise Error(_("It is retired or replaced already."))
        if starts & read_marks(document.agent_outline).always:
            raise Error(_("It has text that is marked `always`. Take that mark away first."))
        added = b"".join(edit.new for edit in _edits(claim, verdict))
        refuse_if_marked(self._book, added.decode())
        edits, new = _batch_edits(self.claims, [*earlier, verdict])
        starts.update(line.start for each in earlier for line in self.claims[each.id].lines)
        after = self._book.read(document.file, apply(document.data, "tidy", edits)[0])
        # Whatever the Markdown around it, the claim must go out of use, and nothing else.
        others = [line.raw.strip() for line in current_lines(document) if line.start not in starts]
        expected = [*others, *filter(None, map(bytes.strip, new))]
        if sorted(expected) != sorted(line.raw.strip() for line in current_lines(after)):
            raise Error(_WRONG_EXTENT)
        return _reason_to_wait(claim, after) if self._by_agent else None

    def _change(self, file: MemoryFile, verdicts: list[Verdict]) -> Iterator[VerdictOutcome]:
        """Apply a file's verdicts as one change, except those whose text has changed in the meantime."""
        applied: dict[str, Claim] = {}

        def edits(document: Document) -> list[Edit]:
            claims = FileClaims(document).by_id()
            applied.clear()
            applied.update({each.id: claims[each.id] for each in verdicts if each.id in claims})
            return _batch_edits(applied, [each for each in verdicts if each.id in applied])[0]

        ids = ", ".join(f"#{verdict.id}" for verdict in verdicts)
        try:
            change = self._book.change(file, "tidy", _("retired or replaced {ids}", ids=ids), edits)
        except Error as error:
            yield from (VerdictOutcome(verdict.id, "refused", reason=str(error)) for verdict in verdicts)
            return
        if change:
            self.batch = self.batch or change
            add_to_batch(self._book.db, change, self.batch)
        for verdict in verdicts:
            if verdict.id in applied:
                drop_verdict(self._book.db, self._root, verdict.id)
                yield VerdictOutcome(verdict.id, _DONE[verdict.action], applied[verdict.id].place)
            else:
                yield VerdictOutcome(verdict.id, "refused", reason=_UNKNOWN)


def describe_batch(batch: int) -> str:
    """Return the sentence that ends the answer to a batch which changed something."""
    return _("Nothing was deleted. To reverse all of this, run: memwatchd undo {batch}", batch=batch)


def _is_within(inner: Claim, outer: Claim) -> bool:
    return inner.path == outer.path and outer.line <= inner.line and inner.end_line <= outer.end_line


def _batch_edits(claims: dict[str, Claim], verdicts: list[Verdict]) -> tuple[list[Edit], list[bytes]]:
    """Return the sorted edits for one file's verdicts, and the new lines that take the claims' places."""
    edits = []
    new_lines = []
    # A file's mark must stand above that of its first entry.
    for verdict in sorted(
        verdicts, key=lambda each: (claims[each.id].start, claims[each.id].extent != "file")
    ):
        edits += _edits(claims[verdict.id], verdict)
        if verdict.action == "replace":
            new_lines += edits[-1].new.splitlines()
    return sorted(edits, key=lambda edit: edit.start), new_lines


def _edits(claim: Claim, verdict: Verdict) -> list[Edit]:
    if verdict.action == "retire":
        return retiring_edits(claim, verdict.text)
    return replacing_edits(claim, verdict.text)


def _reason_to_wait(claim: Claim, after: Document) -> str | None:
    """Return why only a person may retire or replace a claim, or None if the agent may."""
    document = claim.document
    if document.file.policy.holds_instructions:
        return _("it is in a file of instructions")
    if not document.file.policy.changed_unasked:
        return _("its file is only guessed to be memory")
    rules = [rule for _entry, rule in read_rules(document) if not rule.flaw]
    lifted = {rule.text for rule in rules} - {
        rule.text for _entry, rule in read_rules(after) if not rule.flaw
    }
    is_forbidding = "ban" in cues_in_text(claim.text)
    if (
        lifted
        or is_forbidding
        or any(claim.start <= rule.line.start <= claim.lines[-1].start for rule in rules)
    ):
        return _("it holds a rule")
    if any(re.search(LASTING_TITLE, text) for text in (claim.text, *(each.name for each in claim.sections))):
        return _("it must never be reverted")
    return None
