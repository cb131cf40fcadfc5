"""Reduce a note to its words, so that one which differs only in case or punctuation is known for a repeat."""

import re

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WIDE_PUNCTUATION = "，。、；：！？（）【】「」『』《》“”…—–"
_WORD = rf"`+(?P<code>[^`]++)`+|[{_UNSPACED}]|[^\s`{_UNSPACED}{_WIDE_PUNCTUATION}]++"
_OPENING = "\"'("
_CLOSING = "\"').,;:!?"
_HAS_CASE = r"^-|[/\\=$]"  # An option, a path or a variable.


def essential_words(text: str) -> list[str]:
    """Return a text's words in lower case, without the punctuation of its sentences.

    Code stays as it is, and so does a mark that is part of a word: "v1.2", "-f", ".env", "C++".
    """
    words: list[str] = []
    text = re.sub(r"(?<=[^\W\d]) - (?=[^\W\d])", " ", text.replace("’", "'").replace("‘", "'"))
    for match in re.finditer(_WORD, text):
        if match["code"]:
            words += match["code"].split()
        elif match[0] in (".", "..") and text[match.start() - 1] == " ":  # A folder, as in "git add ."
            words.append(match[0])
        elif word := match[0].lstrip(_OPENING).rstrip(_CLOSING):
            words.append(word if re.search(_HAS_CASE, word) else word.casefold())
    return words
