"""An index that follows a changing file is the index that reading it anew would give."""

import math
import random

import numpy as np
import pytest

from memwatchd.notes.index import Index
from memwatchd.notes.ranking import Table

PIECES = {
    "- note {n} about the 数据库\n": 40,
    "- [2026-03-04 decision #{n:06x}] tagged {n}\n": 10,
    "\n## 2026-03-04 part {n}\n\n": 4,
    "\n### Topic {n}\n": 3,
    "\nA paragraph {n}\nof two lines.\n\n": 4,
    "  its continuation {n}\n": 3,
    "- token: ghp_{n:036}\n": 1,
    "```\n- code {n}\n```\n": 1,
}
ODD = [
    "- the same again\n",
    "- [auto] run {n}\n",
    "- no line end {n}",
    "```\n",
    ">>>>>>> theirs\n",
    "# Title {n}\n",
]


def pieces(rng, count, odd=0):
    chosen = rng.choices([*PIECES, *ODD], [*PIECES.values(), *[odd] * len(ODD)], k=count)
    return "".join(piece.format(n=rng.randrange(1 << 24)) for piece in chosen).encode()


def contents(index):
    return [row[1:] for row in index.db.execute("SELECT * FROM entries ORDER BY line")]


@pytest.mark.parametrize("seed", range(6))
def test_any_series_of_appends_and_edits_gives_the_same_rows_and_table(box, tmp_path, seed):
    rng = random.Random(seed)
    name = ("diary.md", "mistakes.md")[seed % 2]
    following = Index(tmp_path / "following")
    table = Table(following.db)
    data = b"# Notes\n\n- the same again\n" + pieces(rng, 40)
    for step in range(8):
        box.write(name, data)
        anew = Index(tmp_path / f"anew{step}")
        for index in (following, anew):
            index.update(box.load(), None, math.inf)
        assert contents(following) == contents(anew) != []
        assert table.catch_up()
        fresh = Table(following.db)
        assert np.array_equal(table.entries["row"], fresh.entries["row"])
        assert np.array_equal(table.score("topic note", None).total, fresh.score("topic note", None).total)
        at = data.find(b"\n", rng.randrange(len(data))) + 1
        grown = data + pieces(rng, rng.choice([1, 3, 20]), odd=step / 2)
        edited = data[:at] + pieces(rng, 1) + data[at:]
        shortened = data[:at]
        data = rng.choices([grown, edited, shortened], [4, 2, 1])[0]
