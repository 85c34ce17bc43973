"""Reads XLSX and XLS: every visible sheet, row by row, with values as they are shown."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from openbook.errors import ReadError
from openbook.readers import hidden_sheets
from openbook.readers.cell_formats import displayed
from openbook.readers.grids import Row, add_grid
from openbook.readers.outline import LOCKED, Outline, Reading

_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_EMPTY_RESULT = re.compile(rb't="str"[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)</c>')


def read_xlsx(data: bytes) -> Reading:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which hold no text.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        if not book.worksheets:  # openpyxl finds none in the ISO Strict dialect.
            return hidden_sheets.read_with_anydoc("xlsx", data)
        reading = _read_sheets(
            (sheet.title, sheet.sheet_state != "visible", xlsx_rows(sheet)) for sheet in book.worksheets
        )
    if _has_uncalculated_formulas(data):
        reading.losses.append("has formulas without saved results; open it in a spreadsheet program, and save it")
    return reading


def xlsx_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state too small a size, and the rest would be left out in silence.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, ["" if cell.value is None else displayed(cell.value, cell.number_format) for cell in cells]


def _has_uncalculated_formulas(data: bytes) -> bool:
    archive = zipfile.ZipFile(io.BytesIO(data))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            start = archive.open(name).read(5_000_000)
            if len(_UNCALCULATED.findall(start)) > len(_EMPTY_RESULT.findall(start)):
                return True
    return False


def read_xls(data: bytes) -> Reading:
    import xlrd

    def shown(cell: Any) -> str:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(value, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code.get(value, "#ERROR")
        return displayed(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        raise ReadError(LOCKED if "encrypted" in str(error) else f"is damaged ({error})") from None
    return _read_sheets(
        (sheet.name, bool(sheet.visibility), enumerate(([shown(cell) for cell in row] for row in sheet.get_rows()), 1))
        for sheet in book.sheets()
    )


def _read_sheets(sheets: Iterable[tuple[str, bool, Iterable[Row]]]) -> Reading:
    """Each comes with its name, and whether it is hidden."""
    outline, hidden = Outline(), 0
    for name, is_hidden, rows in sheets:
        if is_hidden:
            hidden += any(any(cells) for _, cells in rows)
            continue
        outline.enter(1, name)
        outline.part = f"sheet {name}"
        add_grid(rows, outline)
    return hidden_sheets.reporting(hidden, outline.reading)
