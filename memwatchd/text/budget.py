"""How much of the memory fits in one injection."""

CAP = 10_000
"""Claude Code passes on this many UTF-16 units. One more, and it passes on only 2,000."""
HANDOFF_ROOM = 9_000
"""What is left of that once the text is framed."""


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def cut(text: str, room: int) -> str:
    """The start of `text` that fits, ending with a whole line if it can."""
    start = text.encode("utf-16-le", "surrogatepass")[: 2 * max(0, room)].decode("utf-16-le", "ignore")
    whole_lines = start.rpartition("\n")[0]
    return whole_lines if len(start) < len(text) and len(whole_lines) > len(start) / 2 else start


def share(room: int, needs: list[int], floor: int) -> list[int]:
    """Divide `room`. The first takes what it needs, less a floor for each other; they share the rest."""
    first, others = needs[0], needs[1:]
    shares = [min(first, room - sum(min(need, floor) for need in others)), *[0] * len(others)]
    room -= shares[0]
    for rank, index in enumerate(sorted(range(len(others)), key=others.__getitem__)):
        shares[index + 1] = min(others[index], room // (len(others) - rank))
        room -= shares[index + 1]
    return shares
