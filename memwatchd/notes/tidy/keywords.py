"""Find the texts that share rare words with another, in any script."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Two unspaced characters at each position, a word or a part of a camel-case one, or a number such as 4.2.
_TERM = re.compile(
    rf"(?=([{_UNSPACED}]{{2}}))|([A-Z]?[a-z]{{2,}}+|[A-Z]{{2,}}(?![a-z])|[à-ԯ]{{3,}}+|\d++(?:\.\d++)*)"
)
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ing|ed|es|e|s)$")
_SAY_NOTHING = frozenset(
    """about add added adds after all also an and any are as at be been before but by can chore do docs does
    done each feat fix fixed for from has have if in into is it its make md more must need needs new next
    no not now of on only or our per should so src still than that the their then there these this to todo
    up update updated use used uses using via was we were when which will with yet you
    your""".split()  # noqa: SIM905
)
_MAX_CHARACTERS = 1500
_MAX_HOLDERS = 300  # A word that more texts have tells nothing, and would make the search quadratic.


def keywords_in(text: str) -> frozenset[str]:
    """Return the stems of the words at the start of a text. Dates and single digits are left out."""
    text = re.sub(r"\d{4}-\d\d-\d\d|\d\d?:\d\d", " ", text[:_MAX_CHARACTERS])
    return frozenset([pair or _stem(word) for pair, word in _TERM.findall(text)]) - {""}


@lru_cache(50_000)
def _stem(word: str) -> str:
    word = word.lower()
    return "" if len(word) < 2 or word in _SAY_NOTHING else _ENDING.sub("", word)


class KeywordIndex:
    """Finds texts, by their position in a list, from the keywords that they share with another."""

    def __init__(self, texts: list[frozenset[str]]) -> None:
        self._sizes = [len(keywords) for keywords in texts]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for position, keywords in enumerate(texts):
            for keyword in keywords:
                self._holders[keyword].append(position)

    def holders(self, keyword: str) -> Sequence[int]:
        """Return the positions of the texts that have a keyword."""
        return self._holders.get(keyword, ())

    def rarity(self, keyword: str) -> float:
        """Return 1 for a keyword that one text has or none, and less the more have it."""
        holders = len(self.holders(keyword)) or 1
        weight = 1 - math.log(holders) / math.log(len(self._sizes) + 50)
        return weight if keyword.isascii() else weight * 0.6  # Pairs of characters overlap.

    def matches(self, keywords: frozenset[str]) -> Iterator[tuple[float, int]]:
        """Yield a likeness of up to 1 for each text that shares two keywords or more, the best first."""
        shared: dict[int, float] = defaultdict(float)
        counts: dict[int, int] = defaultdict(int)
        total = 0.0
        for keyword in sorted(keywords):
            rarity = self.rarity(keyword)
            total += rarity
            holders = self.holders(keyword)
            for position in holders if len(holders) <= _MAX_HOLDERS else ():
                shared[position] += rarity
                counts[position] += 1
        scores = [
            (min(1, weight / math.sqrt((1 + total) * (1.5 + 0.2 * self._sizes[position]))), position)
            for position, weight in shared.items()
            if counts[position] > 1
        ]
        return iter(sorted(scores, key=lambda pair: (-pair[0], pair[1])))
