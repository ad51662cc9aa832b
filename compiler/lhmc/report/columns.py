"""Rows of users' text as aligned columns for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from unicodedata import east_asian_width

from lhmc.report.escape import terminal

_WIDEST = 72
"""A longer cell pushes the rest of its own row aside, and no other."""
_PIECE = 2000


def columns(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    """Whole lines, many at a time. The rows are of one length."""
    return lines(rows, [widest(column) for column in list(zip(*rows, strict=True))[:-1]], indent)


def lines(rows: Iterable[Sequence[str]], widths: Sequence[int], indent: str = "") -> Iterator[str]:
    """The same for rows that are too many to hold, given the width of each column but the last."""
    layout = indent + "".join(f"%-{width}s  " for width in widths) + "%s"

    def line(row: Sequence[str]) -> str:
        text = layout % tuple(row)
        if not text.isascii():
            cells = (cell + " " * max(width - _width(cell), 0) for cell, width in zip(row, widths, strict=False))
            text = indent + "  ".join([*cells, row[-1]])
        return text.replace("\n", "\\n").rstrip() + "\n"

    remaining = map(line, rows)
    while piece := "".join(islice(remaining, _PIECE)):
        yield terminal(piece)


def widest(cells: Iterable[str]) -> int:
    return max((width for width in map(_width, set(cells)) if width <= _WIDEST), default=0)


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(text) + sum(east_asian_width(each) in "WF" for each in text)
