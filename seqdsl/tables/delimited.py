"""CSV and its relatives, in blocks of whole rows."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from seqdsl.runtime.cells import ArrowCells, Cells
from seqdsl.runtime.records import Records
from seqdsl.tables.grids import grid_columns, is_footer
from seqdsl.tables.headers import (
    SAMPLE_ROWS,
    Hints,
    find_decimal_mark,
    find_layout,
    usual_width,
)

_SEPARATORS = "\t;|, "  # In order of preference: a comma may be a decimal mark.
_BLOCK_CHARACTERS = 1 << 23

csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_CHARACTERS))


def read_delimited(text: TextIO, origin: str, hints: Hints, whole: bool) -> Iterator[Records]:
    head = list(islice(text, SAMPLE_ROWS))
    separator = max(_SEPARATORS, key=lambda separator: _fit(head, separator, hints))
    grid = list(_rows(head, separator))
    names, width, start = find_layout(grid, hints, origin)
    decimal = (
        hints.decimal or find_decimal_mark(grid[start:]) or ("." if separator == "," else None)
    )
    above = _rows(head, separator)
    list(islice(above, start))
    place = Records(names, (), origin, decimal=decimal)
    for block in _blocks("".join(head[above.line_num :]), text, whole):
        columns = _parse_regular(block, separator, width)
        if columns is None:
            columns = grid_columns(_parse_irregular(block, separator, place), width, place, hints)
        yield (records := replace(place, columns=columns))
        place = replace(place, rows_before=place.rows_before + len(records))


def _rows(lines: Any, separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _fit(head: list[str], separator: str, hints: Hints) -> tuple[float, ...]:
    """How well a separator explains the first lines."""
    grid = list(_rows(head, separator))
    width, regularity = usual_width(grid)
    matches = hints.best_match(grid)
    if separator == " " and any(other in line for line in head[-3:] for other in _SEPARATORS[:-1]):
        return (-1,)
    # A known name alone on its line is the header of a single column.
    splits = width > 1 or (matches == 1 and len(set(hints.names)) <= 2)
    return matches, splits, regularity


def _blocks(block: str, text: TextIO, whole: bool) -> Iterator[str]:
    """At least one block, and none that ends inside quotes."""
    size = -1 if whole else _BLOCK_CHARACTERS
    block += text.read(size) + text.readline()
    while more := text.read(size) + text.readline():
        if block.count('"') % 2:
            closing = more.find("\n", max(more.find('"'), 0)) + 1 or len(more)
            block, more = block + more[:closing], more[closing:]
        if block.count('"') % 2 == 0:
            yield block
            block = ""
        block += more
    yield block


def _parse_regular(block: str, separator: str, width: int) -> list[Cells] | None:
    """Arrow's quick reading, or None if the rows need a closer look."""
    quoted = '"' in block
    if separator == " " or (quoted and (block.count('"') % 2 or f'{separator} "' in block)):
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if width > 1 and all(column.null_count for column in table.columns):
        any_filled = table.column(0).is_valid()
        for column in table.columns[1:]:
            any_filled = pc.or_(any_filled, column.is_valid())
        table = table.filter(any_filled)
    last_rows = [list(row.values()) for row in table.slice(max(len(table) - 2, 0)).to_pylist()]
    if len(last_rows) == 2 and is_footer(last_rows[1], last_rows[0], width):
        return None
    return [ArrowCells(column) for column in table.columns]


def _parse_irregular(block: str, separator: str, place: Records) -> list[list[str]]:
    grid: list[list[str]] = []
    try:
        grid.extend(_rows(io.StringIO(block), separator, strict=block.count('"') % 2 == 1))
    except csv.Error:
        help = 'close it, and write a quote inside quotes as ""'
        raise place.error("a quote is left open", help, row=sum(map(bool, grid))) from None
    return grid
