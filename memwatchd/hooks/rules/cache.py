# ruff: noqa  # UNTIL cli SWITCHES to rulebook_compiler.rule_statuses
from types import SimpleNamespace
from typing import Any

from memwatchd.hooks.rulebook_compiler import current_rulebook


def load_rulebook(dirs: Any, root: Any) -> Any:
    book = current_rulebook(dirs, root)
    return SimpleNamespace(index={"roots": book.roots}, rules=book.rules)
