"""The table in a workbook."""

import re
import zipfile
from dataclasses import replace
from functools import reduce
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook

from seqdsl.errors import InputError
from seqdsl.runtime.records import Records
from seqdsl.tables.grids import grid_columns
from seqdsl.tables.headers import SAMPLE_ROWS, Hints, find_decimal_mark, find_layout
from seqdsl.tables.limits import MOST_SHEET_CELLS, check_zip

_ZIP_ERRORS = (zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError, OSError)
_FILLED_CELL = re.compile(rb'[<:]c (?:[^<>]*? )??r="([A-Z]{1,7})(\d{1,10})"[^<>]*+(?<!/)>')


def read_workbook(file: IO[bytes], origin: str, hints: Hints) -> Records:
    """The sheet with the most known names, else with the most rows."""
    try:
        if zipfile.is_zipfile(file):
            _check_size(file, origin)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }
    except InputError:
        raise
    except (CalamineError, *_ZIP_ERRORS) as error:
        help = "copy it again, or save it as xlsx or CSV without a password"
        raise InputError(f"{origin} is not a whole workbook", help) from error
    if not sheets:
        raise InputError(f"{origin} has no sheet", "give a workbook with a table")
    name = max(sheets, key=lambda name: (hints.best_match(sheets[name]), len(sheets[name])))
    if sum(map(bool, sheets.values())) > 1:
        hints.note(f"{origin}: reading the sheet {name!r}")
    grid = sheets[name]
    names, width, start = find_layout(grid[:SAMPLE_ROWS], hints, origin)
    decimal = hints.decimal or find_decimal_mark(grid[start:SAMPLE_ROWS])
    place = Records(names, (), origin, decimal=decimal)
    return replace(place, columns=grid_columns(grid[start:], width, place, hints, last=True))


def _check_size(file: IO[bytes], origin: str) -> None:
    """A sheet is read as a full rectangle, so one far cell would end the process."""
    with zipfile.ZipFile(file) as archive:
        check_zip(archive, origin)
        cells = sum(_area(archive.read(member)) for member in archive.infolist())
    if cells > MOST_SHEET_CELLS:
        message = f"{origin} spans {cells:,} cells; a workbook may span {MOST_SHEET_CELLS:,}"
        raise InputError(message, "clear stray cells far from the table, or save it as CSV")


def _area(sheet: bytes) -> int:
    columns, rows = set(), set()
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        rows.add(cell[2])
    return max(map(_column_number, columns), default=0) * max(map(int, rows), default=0)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)
