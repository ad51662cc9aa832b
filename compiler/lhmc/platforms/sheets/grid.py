"""A sheet's cells, whatever file they came from. Rows and columns count from 0."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from lhmc.model.diagnostic import LhmcError

MAX_CELLS = 20_000_000
"""Of a workbook, counting the empty ones up to the last that has a value."""
MAX_CELL_LENGTH = 32_767
"""Excel's own limit."""

Edits = Mapping[str, Mapping[tuple[int, int], str]]
"""New text by sheet, then by row and column."""


class Broken(Struct, frozen=True):
    """A formula that failed, or that was never worked out."""


class Sheet(Struct, frozen=True):
    name: str
    """Empty for a CSV file."""
    rows: Sequence[Sequence[object]]
    """Text, numbers, booleans, dates or Broken. A row may be short."""


def reference(row: int, column: int) -> str:
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def column_index(letters: str) -> int:
    index = 0
    for letter in letters:
        index = index * 26 + ord(letter) - ord("A") + 1
    return index - 1


def check_size(file: str, cells: int) -> None:
    if cells > MAX_CELLS:
        message = f"{file} spans more than the limit of {MAX_CELLS:,} cells"
        raise LhmcError(message, "delete any stray cell far below or to the right of the table")


def damaged(file: str, error: object) -> LhmcError:
    return LhmcError(f"{file} is not a workbook that can be read: {error}", "save it again as .xlsx, with no password")
