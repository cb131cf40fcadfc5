"""Results that hold for as long as what they came from is unchanged. Deleting them costs only time."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from memwatchd import __version__
from memwatchd.base.app_dirs import FOLDER_MODE, replace_text
from memwatchd.base.messages import pack, unpack


class Memo:
    def __init__(self, path: Path, basis: object = None) -> None:
        """All of it is void if the `repr` of `basis` has changed, and at the end of each hour."""
        self._path = path
        self._basis = repr((__version__, time.strftime("%Y-%m-%d %H"), basis))
        self._results: dict[str, list[Any]] = {}
        self._is_changed = False
        with suppress(OSError, ValueError, TypeError):
            was, results = json.loads(path.read_bytes(), object_hook=unpack)
            self._results = results if was == self._basis else {}

    def get(self, name: str, state: str | None) -> Any:
        """The result that was `put` in this state, as JSON gives it back, or None."""
        was, result = self._results.get(name, (None, None))
        return result if state and was == state else None

    def put(self, name: str, state: str | None, result: object) -> None:
        if state:
            self._results[name], self._is_changed = [state, result], True

    def save(self) -> None:
        if self._is_changed:
            with suppress(OSError):
                self._path.parent.mkdir(mode=FOLDER_MODE, exist_ok=True)
                replace_text(self._path, json.dumps([self._basis, pack(self._results)]), durable=False)
