"""Read an order to remember, and tell whether it is meant for one project or for all."""

import re
from typing import NamedTuple

_ORDERS = ("remember", "记住", "記住")
_PERSONAL_ORDERS = ("remember everywhere", "全局记住", "全局記住")
_MAX_ORDER_CHARACTERS = 28
# "Every project in this solution" and "本仓库的所有项目" are parts of one repository.
_EVERY_PROJECT = (
    r"(?i)\b(?:in|for|across|on) (?:every|all|any)(?: one)?(?: of)?(?: my)? "
    r"(?:project|repo|repositor(?:y|ie))s?\b"
    r"(?!['’/-]|\.\w| (?:in|of|under|inside|within|here|that|which|with|using|file|folder|director|root))"
    r"|(?:^|[\s，。；：（,]|[在对對于於]|以后|以後)(?:我的?)?(?:所有|全部|任何|每一?[个個])的?(?:项目|項目|專案|仓库|倉庫)"
    r"(?=$|[\s，。；：）,.中里裡都均一通])"
)


class Order(NamedTuple):
    """Holds what a prompt tells us to remember."""

    text: str
    is_personal: bool
    """It is for every project, by the order or by its own words."""


def read_order(prompt: str) -> Order | None:
    """Return the rest of a prompt that begins with `remember:` or `remember everywhere:`, if there is any."""
    prompt = prompt.lstrip()
    start, colon, _rest = prompt[:_MAX_ORDER_CHARACTERS].replace("：", ":").partition(":")
    words = " ".join(start.lower().split())
    text = prompt[len(start) + 1 :]
    if not colon or words not in _ORDERS + _PERSONAL_ORDERS or not text.strip():
        return None
    return Order(text, words in _PERSONAL_ORDERS or speaks_of_every_project(text))


def speaks_of_every_project(text: str) -> bool:
    """Return whether a text says that it holds in all of a person's projects."""
    return re.search(_EVERY_PROJECT, text) is not None
