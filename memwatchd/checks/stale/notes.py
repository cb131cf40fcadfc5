"""A note as the check knows it: what it claims, and which commits were there when it said so."""

from dataclasses import dataclass
from typing import Self

from memwatchd.base.findings import key_of
from memwatchd.checks.stale.cache import Cache
from memwatchd.checks.stale.claims import Claim, claims_in
from memwatchd.memory.document import Document


@dataclass
class Note:
    document: Document
    claims: list[Claim]
    head: str | None
    """The commit of the last scan."""
    witnesses: dict[str, list[str] | None]
    """By the subject of each claim of the last scan: commits at which the note made it. None stands for
    `head`, when the claim was true there.
    """

    @classmethod
    def load(cls, cache: Cache, document: Document) -> Self:
        """The note is parsed only if it has changed."""
        known = cache.get("note", document.file.name) or {}
        if known.get("version") == _version(document):
            return cls(
                document, [Claim(*fields) for fields in known["claims"]], known["head"], known["witnesses"]
            )
        note = cls(document, claims_in(document), known.get("head"), known.get("witnesses", {}))
        note.store(cache)
        return note

    def store(self, cache: Cache) -> None:
        fields = {"claims": self.claims, "head": self.head, "witnesses": self.witnesses}
        cache.put("note", self.document.file.name, {"version": _version(self.document), **fields})


def _version(document: Document) -> str:
    return key_of(document.data, repr((document.file.role, document.file.tier, document.rules.markers)))
