"""A script's change as a unified diff."""

from collections.abc import Iterator

from msgspec import Struct

from lhmc.review.masking import masked_scripts

CONTEXT = 3
# Lines before times lines after, between the first and the last that differ. Past it they are shown as replaced.
MOST_COMPARISONS = 400_000_000

Edit = tuple[int, int, int, int]
"""The lines that go, and those that come in their place, as two ranges."""


class Patch(Struct, frozen=True):
    before: str
    after: str
    """These two are the whole scripts, with secrets hidden as in `lines`."""
    lines: tuple[str, ...]
    added: int
    removed: int

    @property
    def edits(self) -> tuple[str, ...]:
        """The lines that change, which are equal wherever the same edit was made."""
        return tuple(line for line in self.lines if line[0] in "+-")


def patch(before: str, after: str) -> Patch:
    """Lines are compared as they are and shown without secrets, so a changed password shows as a changed line."""
    shown = masked_scripts(before, after)
    edits = _edits(_lines(before), _lines(after))
    old, new = (_lines(text) for text in shown)
    lines = [line for hunk in _hunks(edits) for line in _hunk(hunk, old, new)]
    # Where neither ends in a line break, as is usual for inline code, saying so is noise.
    tell = bool(before and after) and before.endswith("\n") != after.endswith("\n")
    marker = ("\\ No newline at end of file",) if tell else ()
    text = tuple(part for line in lines for part in ((line[:-1],) if line[-1] == "\n" else (line, *marker)))
    return Patch(*shown, text, sum(edit[3] - edit[2] for edit in edits), sum(edit[1] - edit[0] for edit in edits))


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def _edits(old: list[str], new: list[str]) -> list[Edit]:
    first, old_end, new_end = 0, len(old), len(new)
    while first < min(old_end, new_end) and old[first] == new[first]:
        first += 1
    while first < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    if not 1 < (old_end - first) * (new_end - first) <= MOST_COMPARISONS:
        return [(first, old_end, first, new_end)]

    # difflib takes minutes on a long script with many equal lines.
    from rapidfuzz.distance import Indel

    numbers: dict[str, int] = {}
    sides = (
        [numbers.setdefault(line, len(numbers)) for line in side] for side in (old[first:old_end], new[first:new_end])
    )
    edits: list[Edit] = []
    old_at = new_at = first
    for block in Indel.editops(*sides).as_matching_blocks():
        if (old_at, new_at) != (first + block.a, first + block.b):
            edits.append((old_at, first + block.a, new_at, first + block.b))
        old_at, new_at = first + block.a + block.size, first + block.b + block.size
    return edits


def _hunks(edits: list[Edit]) -> list[list[Edit]]:
    hunks: list[list[Edit]] = []
    for edit in edits:
        if hunks and edit[0] - hunks[-1][-1][1] <= 2 * CONTEXT:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    return hunks


def _hunk(edits: list[Edit], old: list[str], new: list[str]) -> Iterator[str]:
    above, below = min(CONTEXT, edits[0][0]), min(CONTEXT, len(old) - edits[-1][1])
    at = edits[0][0] - above
    yield f"@@ -{_range(at, edits[-1][1] + below)} +{_range(edits[0][2] - above, edits[-1][3] + below)} @@\n"
    for old_start, old_end, new_start, new_end in edits:
        yield from (f" {line}" for line in old[at:old_start])
        yield from (f"-{line}" for line in old[old_start:old_end])
        yield from (f"+{line}" for line in new[new_start:new_end])
        at = old_end
    yield from (f" {line}" for line in old[at : at + below])


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
