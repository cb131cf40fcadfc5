"""Turn text into the terms that SQLite's full-text search can match, in any script."""

import re
import unicodedata
from itertools import pairwise

# These scripts put no spaces between words, so each character and each pair of them is a term.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUNS = rf"([{_UNSPACED}]++)|([^\W_{_UNSPACED}]++)"
_HUMPS = r"[A-Z]?[a-z]{2,}+|[A-Z]{2,}(?![a-z])"
_MAX_QUERY_TERMS = 64
_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could did do does doing for from had has have
    he her here him his how i if in into is it its just me my of on or our please s shall she should so some
    t than that the their them then there these they this those to us was we were what when where which who
    whom why will with would you your
    的 了 是 在 吗 呢 吧 啊 和 与 有 我 你 他 她 它 们 这 那 哪 么 什 怎 谁 个 些 被 把 为 请""".split()  # noqa: SIM905
)


def index_terms(text: str) -> str:
    return " ".join(_terms(text))


def query_terms(text: str) -> list[str]:
    """Letters and digits only, so nothing in a query can act as an operator."""
    terms = list(dict.fromkeys(term.lower() for term in _terms(text)))
    telling = [term for term in terms if term not in _STOP_WORDS and not _is_stop_pair(term)]
    return (telling or terms)[:_MAX_QUERY_TERMS]


def is_unspaced(text: str) -> bool:
    """Whether the text is in Chinese, Japanese or Korean, rather than merely quoting some."""
    return 4 * len(re.findall(f"[{_UNSPACED}]", text)) > len(re.findall(r"[A-Za-z]", text))


def _is_stop_pair(term: str) -> bool:
    return not term.isascii() and all(character in _STOP_WORDS for character in term)


def _terms(text: str) -> list[str]:
    terms: list[str] = []
    for run, word in re.findall(_RUNS, unicodedata.normalize("NFKC", text)):
        if run:
            terms += [*run, *map("".join, pairwise(run))]
        else:
            humps = [] if word.islower() or word.istitle() else re.findall(_HUMPS, word)
            terms += [word, *humps] if len(humps) > 1 else [word]
    return terms
