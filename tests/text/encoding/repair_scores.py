"""Score repairs on generated damage: `python tests/text/encoding/repair_scores.py [SEED [ROUNDS]]`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from damage_generator import Case, generate, load_prose

from memwatchd.text.encoding import find_damage, find_mojibake


def repair(data: bytes, codepages: Sequence[str] = (), snapshot: bytes | None = None) -> tuple[bytes, bool]:
    """Return `data` after one pass, and whether the pass warned of a close call or of damage left."""
    warned = False
    for damage in reversed(find_damage(data, codepages, snapshot)):
        warned |= damage.text is None or not damage.sure
        if damage.text is not None:
            data = data[: damage.start] + damage.text.encode() + data[damage.end :]
    for garble in reversed(find_mojibake(data, codepages, snapshot)):
        warned |= not garble.repair
        if garble.repair and garble.text is not None:
            data = data[: garble.start] + garble.text.encode() + data[garble.end :]
    return data, warned


def outcome(case: Case, is_informed: bool) -> str:
    """Return "exact", "unsure" (exact, with a warning), "warned" or "silent" (both not exact)."""
    result, warned = repair(case.damaged, *((case.codepages, case.before) if is_informed else ()))
    if _normal(result) == _normal(case.expected):
        return "unsure" if warned else "exact"
    return "warned" if warned else "silent"


def _normal(data: bytes) -> bytes:
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def group(case: Case) -> str:
    if case.damaged == case.expected:
        return "healthy" if case.kind == "healthy" else "beyond repair"
    return "mojibake" if "misread" in case.kind else "foreign bytes"


def score(cases: Iterable[Case], is_informed: bool) -> dict[str, Counter[str]]:
    """Count the outcomes in each group. An informed pass has the snapshot and the machine's code pages."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        counts[group(case)][outcome(case, is_informed)] += 1
    return counts


def percent(counts: Counter[str], *outcomes: str) -> float:
    return 100 * sum(counts[each] for each in outcomes) / counts.total()


def main(seed: int = 1, rounds: int = 20) -> None:
    cases = list(generate(seed, rounds, load_prose()))
    for is_informed in (True, False):
        for name, counts in score(cases, is_informed).items():
            print(
                f"{'informed' if is_informed else 'cold':9}{name:14} files {counts.total():<6}"
                f"exact {percent(counts, 'exact', 'unsure'):6.2f}  silent {percent(counts, 'silent'):5.2f}  "
                f"warned {percent(counts, 'unsure', 'warned'):5.2f}"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
