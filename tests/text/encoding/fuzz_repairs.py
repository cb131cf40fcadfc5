"""Fuzz the search for damage: `python tests/text/encoding/fuzz_repairs.py [SEED [COUNT]]`."""

import random
import sys
from collections.abc import Iterator
from typing import NamedTuple

from damage_generator import Language, Writer, load_prose, misread, mixture
from repair_scores import repair

from memwatchd.text.encoding import find_damage, find_mojibake


class Trial(NamedTuple):
    data: bytes
    codepages: tuple[str, ...] = ()
    snapshot: bytes | None = None


def trials(seed: int, count: int) -> Iterator[Trial]:
    """Yield `count` mixtures of text and bytes, and half as many garbled edits of a UTF-8 file."""
    rng, prose = random.Random(seed), load_prose()
    for index in range(count):
        codepages = rng.choice(((), tuple(rng.choice(prose).pages[:2])))
        data = mixture(rng, prose)
        snapshot = rng.choice((None, data[: rng.randrange(len(data) + 1)], mixture(rng, prose)))
        yield Trial(data, codepages, snapshot)
        if index % 2:
            yield _garbled_edit(rng, prose, codepages)


def _garbled_edit(rng: random.Random, prose: list[Language], codepages: tuple[str, ...]) -> Trial:
    def spoil(line: str) -> str:
        garbled = misread(line, rng.choice(("cp1252", "cp1251", "cp936", "cp437")))
        lossy = line.encode("ascii", "replace").decode()
        return rng.choice((line, line, line, garbled, garbled, garbled, lossy, ""))

    extras = ("```\n", "- the encoding is wrong\n", "- ѧϰ\r\n", "- Ø±0.1\n", "- 乱码\n", "\n")
    old = [
        spoil(Writer(rng, rng.choice(prose)).line()) if rng.random() < 0.8 else rng.choice(extras)
        for _ in range(rng.randint(1, 6))
    ]
    return Trial("".join(map(spoil, old)).encode(), codepages, "".join(old).encode())


def fault(trial: Trial) -> str | None:
    """Return the promise that `trial` breaks, if any."""
    for spans in (find_damage(*trial), find_mojibake(*trial)):
        offsets = [0, *(offset for span in spans for offset in (span.start, span.end)), len(trial.data)]
        if offsets != sorted(offsets):
            return "spans overlap"
    result, warned = repair(*trial)
    if not warned and (b"\0" in result or result.decode("utf-8", "ignore").encode() != result):
        return "damage is left with no warning"
    # The next pass has the result as its snapshot, or none if the state has been deleted.
    if any(repair(result, trial.codepages, snapshot)[0] != result for snapshot in (result, None)):
        return "a second pass changes the file"
    return None


def main(seed: int = 1, count: int = 12_000) -> int:
    faults = [(found, trial) for trial in trials(seed, count) if (found := fault(trial))]
    for found, trial in faults:
        print(f"{found}: {trial}")
    print(f"{len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
