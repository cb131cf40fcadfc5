"""Take whole lines out of a file only where the text that stays will read as it did.

A paragraph may be all that keeps a list from the label above it, and a blank line all that makes the next
line a heading. So the file is parsed as it would be, and the line below each cut is compared with itself.
"""

from bisect import bisect_left

from memwatchd.memory.marks import read_marks
from memwatchd.memory.outline import Outline, read_outline
from memwatchd.text.edits import Edit, apply, line_end
from memwatchd.text.markdown import Line


def harmless_cuts(data: bytes, cuts: list[Edit]) -> list[Edit]:
    """Return those of some sorted removals that can be made, each leaving a blank line if one is needed."""
    if not cuts:
        return []
    before = read_outline(data)
    while disturbing := _disturbing(data, before, cuts):
        unpadded = {cut for cut in disturbing if not cut.new}
        if unpadded:
            cuts = [cut._replace(new=line_end(data)) if cut in unpadded else cut for cut in cuts]
        else:
            cuts = [cut for cut in cuts if cut not in disturbing]
    return cuts


def _disturbing(data: bytes, before: Outline, cuts: list[Edit]) -> set[Edit]:
    """Return the cuts after which the next written line is read in another way, or any gains a mark."""
    after = read_outline(apply(data, "", cuts)[0])
    staying = [line for line in before.lines if line.raw.strip() and not _is_cut(line, cuts)]
    stayed = [line for line in after.lines if line.raw.strip()]
    marks = list(zip(read_marks(before), read_marks(after), strict=True))
    # Of several cuts above one line, the nearest answers for it.
    cut_above = {bisect_left(staying, cut.end, key=lambda line: line.start): cut for cut in cuts}
    disturbing = set()
    nearest = None
    for index, (old, new) in enumerate(zip(staying, stayed, strict=True)):
        nearest = cut_above.get(index, nearest)
        # A paragraph that comes to open its section may retire all of it. A heading follows its text.
        is_marked = not old.level and any(new.start in now and old.start not in then for then, now in marks)
        if nearest and (is_marked or (index in cut_above and _reading(before, old) != _reading(after, new))):
            disturbing.add(nearest)
    return disturbing


def _is_cut(line: Line, cuts: list[Edit]) -> bool:
    index = bisect_left(cuts, line.end, key=lambda cut: cut.end)
    return index < len(cuts) and cuts[index].start < line.end


def _reading(outline: Outline, line: Line) -> tuple[object, ...]:
    """Return what a line is, and what it belongs to."""
    block = outline.block_at(line)
    opener = "" if line.syntax == "table" else block.lines[0].text  # A row with a date opens a block.
    titles = [title.text for title in block.titles]
    return line.syntax, line.level, opener, titles, outline.is_commented(line)
