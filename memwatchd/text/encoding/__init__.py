"""Find the text of a file that is not in UTF-8, or is garbled, and say how it should read.

`scan` clears a healthy file quickly. Other files have one or both of two troubles:

- Damage is bytes that are not UTF-8 text. `wide` finds the runs of UTF-16 and UTF-32, `narrow` reads
  the lines between them in a code page, and `damage` puts the two together.
- Mojibake is valid UTF-8 that was once read in the wrong code page. `proof` finds it with the file's
  snapshot, `reversal` undoes it without one, and `mojibake` decides whether to repair or report it.

Both weigh rival readings on one scale, the bits of `surprise`: the fewer, the likelier.

Hooks check healthy files many times a minute. So the two functions here import the rest of the
package, with its tables and patterns, only when `scan` has found something.
"""

from collections.abc import Sequence

from memwatchd.text.encoding.codepages import codec_name, decode_as
from memwatchd.text.encoding.scan import BINARY, LOST, Damage, Garble, find_suspects, is_healthy

__all__ = [
    "BINARY",
    "LOST",
    "Damage",
    "Garble",
    "codec_name",
    "decode_as",
    "find_damage",
    "find_mojibake",
    "is_healthy",
]


def find_damage(data: bytes, codepages: Sequence[str] = (), snapshot: bytes | None = None) -> list[Damage]:
    """Return the damaged spans of `data`, sorted and disjoint, in time linear in its size.

    `codepages` are the likely ones, by canonical name: they tip a close call and exclude nothing.
    `snapshot` is the file's last good content, and may be out of date or unrelated.
    """
    if is_healthy(data):
        return []
    from memwatchd.text.encoding.damage import read_damaged_file

    return read_damaged_file(data, codepages, snapshot)


def find_mojibake(data: bytes, codepages: Sequence[str] = (), snapshot: bytes | None = None) -> list[Garble]:
    """Return the garbled lines of `data`, sorted and disjoint, in time linear in its size.

    Lines that are not UTF-8 are passed over. `codepages` and `snapshot` are as for `find_damage`.
    """
    suspects = find_suspects(data)
    if not suspects and (not snapshot or data.startswith(snapshot)):
        return []
    from memwatchd.text.encoding.mojibake import find_garbles

    return find_garbles(data, suspects, codepages, snapshot)
