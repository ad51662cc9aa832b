"""Rows of users' text as aligned columns for a terminal."""

from collections.abc import Iterator, Sequence
from unicodedata import east_asian_width

from lhmc.report.escape import terminal

_WIDEST = 72
"""A longer cell pushes the rest of its own row aside, and no other."""
_PIECE = 2000


def columns(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    """Whole lines, many at a time. The rows are of one length."""
    widths = [
        max((width for width in map(_width, set(column)) if width <= _WIDEST), default=0)
        for column in list(zip(*rows, strict=True))[:-1]
    ]
    for start in range(0, len(rows), _PIECE):
        lines = (
            "".join([*(_padded(cell, width) for cell, width in zip(row, widths, strict=False)), row[-1]])
            for row in rows[start : start + _PIECE]
        )
        yield terminal("".join([(indent + line.replace("\n", "\\n")).rstrip() + "\n" for line in lines]))


def _padded(cell: str, width: int) -> str:
    return cell + " " * (max(width - _width(cell), 0) + 2)


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(text) + sum(east_asian_width(each) in "WF" for each in text)
