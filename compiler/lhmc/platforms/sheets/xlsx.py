"""Office Open XML workbooks. Rewriting splices the sheet's XML, since the libraries drop what they do not know."""

import io
import posixpath
import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from python_calamine import CalamineError, CalamineWorkbook

from lhmc.platforms.archive import open_zip, read_member
from lhmc.platforms.rezip import replace_members
from lhmc.platforms.sheets.grid import Broken, Edits, Sheet, check_size, column_index, damaged, reference

_FILLED = re.compile(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]{1,9})(\d{1,15})"[^<>]*(?<!/)>')
_BROKEN = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"'
    rb'(?:[^<>]*\bt="e"[^<>/]*>|(?![^<>]*\bt="str")[^<>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)
_ROW = re.compile(r'(<row\b[^>]*?\br="(\d+)"[^>]*(?<!/)>)(.*?)</row>', re.DOTALL)
_CELL = re.compile(r'<c\b([^>]*?\br="([A-Z]+)\d+"[^>]*?)(?:/>|>.*?</c>)', re.DOTALL)
_STYLE = re.compile(r' s="\d+"')
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")


def read_xlsx(file: str, data: bytes) -> list[Sheet]:
    parts = _sheet_parts(file, data)
    # The library holds a sheet as a full rectangle, so one far cell would take all memory.
    check_size(file, sum(_span(xml) for _, xml in parts.values()))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in parts
        }
    except (CalamineError, ValueError, OverflowError) as error:
        raise damaged(file, error) from None
    return [Sheet(name, _marked(grids[name], xml)) for name, (_, xml) in parts.items()]


def rewrite_xlsx(file: str, data: bytes, edits: Edits) -> bytes:
    parts = _sheet_parts(file, data)
    spliced = {parts[name][0]: _splice(parts[name][1], cells) for name, cells in edits.items()}
    return replace_members(file, data, spliced)


def _sheet_parts(file: str, data: bytes) -> dict[str, tuple[str, bytes]]:
    """Each worksheet's name, with its member of the zip and that member's bytes."""
    archive, members = open_zip(file, data)
    try:
        book, relations = (
            ElementTree.fromstring(read_member(file, archive, members[name]))
            for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        targets = {
            each.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", each.attrib["Target"]))[1:]
            for each in relations
            if each.get("Type", "").endswith("/worksheet")
        }
        paths = {
            sheet.attrib["name"]: targets[value]
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.attrib.items()
            if key.endswith("}id") and value in targets
        }
        return {name: (path, read_member(file, archive, members[path])) for name, path in paths.items()}
    except KeyError as missing:
        raise damaged(file, f"it has no {missing}") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise damaged(file, error) from None


def _span(xml: bytes) -> int:
    filled = _FILLED.findall(xml)
    columns = (column_index(letters.decode()) + 1 for letters in {letters for letters, _ in filled})
    return max(columns, default=0) * max(map(int, {row for _, row in filled}), default=0)


def _marked(grid: list[list[Any]], xml: bytes) -> list[list[Any]]:
    """The library reads a formula without a result as an empty cell, which would unset a value."""
    for letters, number in _BROKEN.findall(xml) if b"<f" in xml or b't="e"' in xml else ():
        row, column = max(int(number) - 1, 0), column_index(letters.decode())
        grid += [[] for _ in range(row + 1 - len(grid))]
        grid[row] += [""] * (column + 1 - len(grid[row]))
        grid[row][column] = Broken()
    return grid


def _splice(xml: bytes, edits: Mapping[tuple[int, int], str]) -> bytes:
    by_row: dict[int, dict[int, str]] = {}
    for (row, column), text in edits.items():
        by_row.setdefault(row, {})[column] = text

    def rewritten(match: re.Match[str]) -> str:
        row = int(match[2]) - 1
        if row not in by_row:
            return match[0]
        found = {column_index(cell[2]): cell for cell in _CELL.finditer(match[3])}
        cells = {column: cell[0] for column, cell in found.items()}
        for column, text in by_row[row].items():
            style = _STYLE.search(found[column][1]) if column in found else None
            cells[column] = _cell(reference(row, column), style[0] if style else "", text)
        return f"{match[1]}{''.join(cells[column] for column in sorted(cells))}</row>"

    return _ROW.sub(rewritten, xml.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _cell(place: str, style: str, text: str) -> str:
    if not text:
        return f'<c r="{place}"{style}/>'
    escaped = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(text))
    return f'<c r="{place}"{style} t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is></c>'
