"""Export what was decided, in one file a week, for a team to commit."""

import os
import re
from collections.abc import Collection, Iterator
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import Path

from memwatchd.base.errors import Error, Refused
from memwatchd.base.messages import _
from memwatchd.memory.entries import Entry
from memwatchd.memory.retired import retired_lines
from memwatchd.notes.notebook import Notebook
from memwatchd.notes.queries import Hit
from memwatchd.project.names import ARCHIVE
from memwatchd.text.edits import Edit, disjoint, is_terminated, line_end

_EXPORTED_ID = rb"\*\* \(#(?P<id>\w++)(?P<replaced>, replaced by )?"  # As `_list_item` writes it.


def select(book: Notebook, since: str, kinds: Collection[str]) -> list[Hit]:
    """Return the entries of these kinds that still stand, from that day on, oldest first."""
    hits = []
    for entry in _standing_entries(book):
        tags = entry.tags
        if (entry.date or "") < since or entry.kind not in kinds or tags.replaced_by:
            continue
        text = tags.body.strip()
        hits.append(
            Hit(entry.file.name, entry.number, entry.date, entry.id, entry.kind, tags.importance, "", text)
        )
    return sorted(hits, key=lambda hit: hit.date or "")


def _standing_entries(book: Notebook) -> Iterator[Entry]:
    """Yield the project's entries that no mark retires. A client's memory is the person's, not the team's."""
    for document in book.documents():
        if not document.file.is_loaded_by_client:
            retired = retired_lines(document.agent_outline)
            yield from (entry for entry in document.entries if entry.start not in retired)


def by_week(hits: list[Hit]) -> Iterator[tuple[str, list[Hit]]]:
    """Yield each ISO week, such as 2026-W10, with its entries. They must be in order of date."""
    for week, group in groupby(hits, key=_week_of):
        yield week, list(group)


def markdown(week: str, hits: list[Hit]) -> str:
    """Return a week's whole record."""
    return f"# Decision record, {week}\n\n" + _list_items(hits)


def write_weeks(book: Notebook, out: Path, hits: list[Hit]) -> Iterator[str]:
    """Add what each week's file lacks, and mark what has since been replaced. Yield a line about each file.

    What people have written there stays.
    """
    folder = _real_folder(book, out)
    successors = _successors(book)
    weeks = dict(by_week(hits))
    for path in folder.glob("decisions-*-W*.md"):
        weeks.setdefault(path.stem.removeprefix("decisions-"), [])
    for week, its_hits in sorted(weeks.items()):
        path = folder / f"decisions-{week}.md"
        if path.is_symlink():
            raise Error(_("{path} is a link, so it was not written.", path=path))
        edits = partial(_updates, week, its_hits, successors)
        if book.change_other_file(path, "export", _("exported decisions"), edits):
            yield _("Updated {path}", path=out / path.name)
        elif its_hits:
            yield _("{path} is up to date", path=out / path.name)


def _week_of(hit: Hit) -> str:
    return date.fromisoformat(hit.date or "").strftime("%G-W%V")


def _real_folder(book: Notebook, out: Path) -> Path:
    """Resolve the folder. A person may name any, but a link in the project must not lead out of it."""
    named = out.absolute()
    real = Path(os.path.realpath(named))
    links = [part for part in (named, *named.parents) if part.is_symlink()]
    if any(Path(os.path.realpath(link.parent)).is_relative_to(book.project.root) for link in links):
        try:
            book.project.confine(real)
        except Refused as error:
            raise Error(
                _("{out} {reason}. To write there, name {real} itself.", out=out, reason=error, real=real)
            ) from None
    return real


def _successors(book: Notebook) -> dict[str, str]:
    """Map the id of each replaced entry, even one that `prune` has archived, to that of its successor."""
    entries = list(book.entries())
    for file in book.listing.of_role("archive"):
        if file.path.name == ARCHIVE:
            entries += book.read(file).entries
    successors = {}
    for entry in entries:
        tags = entry.tags
        if tags.replaced_by:
            successors[tags.id or entry.id] = tags.replaced_by
    return successors


def _updates(week: str, hits: list[Hit], successors: dict[str, str], data: bytes) -> list[Edit]:
    """Return the edits that bring a week's file, which holds `data`, up to date."""
    exported = {match["id"].decode(): match for match in re.finditer(_EXPORTED_ID, data)}
    edits = []
    for entry_id, match in exported.items():
        if entry_id in successors and not match["replaced"]:
            remark = f", replaced by #{successors[entry_id]}"
            edits.append(Edit(match.end(), match.end(), remark.encode()))
    if missing := [hit for hit in hits if hit.id not in exported]:
        text = _list_items(missing) if data else markdown(week, missing)
        if not is_terminated(data):
            text = "\n" + text
        edits.append(Edit(len(data), len(data), text.encode().replace(b"\n", line_end(data))))
    return disjoint(edits)


def _list_items(hits: list[Hit]) -> str:
    return "".join(map(_list_item, hits))


def _list_item(hit: Hit) -> str:
    text = "\n  ".join(line.removeprefix("  ") for line in hit.text.split("\n"))
    return f"- **{hit.date}, {hit.kind}** (#{hit.id}): {text}\n"
