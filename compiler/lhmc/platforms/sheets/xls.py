"""Excel 97 workbooks."""

import io
from datetime import timedelta
from typing import Any

import xlrd

from lhmc.platforms.sheets.grid import Broken, Edits, Sheet, check_size, damaged


def read_xls(file: str, data: bytes) -> list[Sheet]:
    book = _open(file, data, ragged_rows=True)
    check_size(file, sum(sheet.nrows * sheet.ncols for sheet in book.sheets()))
    return [Sheet(sheet.name, [list(map(_value, row)) for row in sheet.get_rows()]) for sheet in book.sheets()]


def rewrite_xls(file: str, data: bytes, edits: Edits) -> bytes:
    from xlutils.filter import XLRDReader, XLWTWriter, process

    book, writer = _open(file, data, formatting_info=True), XLWTWriter()
    process(XLRDReader(book, file), writer)
    copy = writer.output[0][1]
    for name, cells in edits.items():
        sheet, source = copy.get_sheet(book.sheet_names().index(name)), book.sheet_by_name(name)
        for (row, column), text in cells.items():
            sheet.write(row, column, text, writer.style_list[source.cell_xf_index(row, column)])
    buffer = io.BytesIO()
    copy.save(buffer)
    return buffer.getvalue()


def _open(file: str, data: bytes, **options: bool) -> Any:
    try:
        return xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), **options)
    # xlrd meets a damaged file with whatever its parsing happens to raise.
    except Exception as error:
        raise damaged(file, error or "it is damaged") from None


def _value(cell: Any) -> object:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return Broken()
    if cell.ctype == xlrd.XL_CELL_DATE:
        return timedelta(days=min(abs(cell.value), timedelta.max.days))
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
