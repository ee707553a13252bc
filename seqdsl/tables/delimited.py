"""CSV and its relatives, in blocks of whole rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from math import inf
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from seqdsl.errors import InputError
from seqdsl.runtime.cells import ArrowCells, Cells
from seqdsl.runtime.records import Records
from seqdsl.tables.grids import grid_columns, looks_like_footer
from seqdsl.tables.headers import (
    SAMPLE_ROWS,
    Hints,
    find_decimal_mark,
    find_layout,
    usual_width,
)
from seqdsl.tables.limits import MOST_CHARACTERS, MOST_COLUMNS

_SEPARATORS = "\t;|, "  # In order of preference: a comma may be a decimal mark.
_BLOCK_CHARACTERS = 1 << 22

csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))


def read_delimited(text: TextIO, origin: str, hints: Hints, whole: bool) -> Iterator[Records]:
    head = [_within_limit(line, origin) for line in islice(_lines(text), SAMPLE_ROWS)]
    separator = max(_SEPARATORS, key=lambda separator: _fit(head, separator, hints))
    try:
        grid = list(_rows(head, separator))
    except csv.Error:
        raise _too_long(origin) from None
    names, width, start = find_layout(grid, hints, origin)
    decimal = (
        hints.decimal or find_decimal_mark(grid[start:]) or ("." if separator == "," else None)
    )
    above = _rows(head, separator)
    list(islice(above, start))
    place = Records(names, (), origin, decimal=decimal)
    size = -1 if whole else _BLOCK_CHARACTERS * min(1 + width // 256, 8)
    for block, last in _blocks("".join(head[above.line_num :]), text, separator, size, origin):
        repeats_header = names is not None and head[above.line_num - 1] in block
        columns = None if repeats_header else _parse_regular(block, separator, width)
        if columns is None:
            rows = _parse_irregular(block, separator, place)
            columns = grid_columns(rows, width, place, hints, last)
        yield (records := replace(place, columns=columns))
        place = replace(place, rows_before=place.rows_before + len(records))


def _rows(lines: Any, separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _fit(head: list[str], separator: str, hints: Hints) -> tuple[float, ...]:
    """How well a separator explains the first lines."""
    if separator == " " and any(other in line for line in head[-3:] for other in _SEPARATORS[:-1]):
        return (-1,)
    try:
        grid = list(_rows(head, separator))
    except csv.Error:  # A cell is too long.
        return (-1,)
    if max(map(len, grid), default=0) > MOST_COLUMNS:
        return (inf,)  # To be refused, without a look at each cell.
    width, regularity = usual_width(grid)
    matches = hints.best_match(grid)
    # A known name alone on its line is the header of a single column.
    splits = width > 1 or (matches == 1 and len(set(hints.names)) <= 2)
    return matches, splits, regularity


def _blocks(
    block: str, text: TextIO, separator: str, size: int, origin: str
) -> Iterator[tuple[str, bool]]:
    """At least one block, none ending inside quotes, and whether each is the last."""
    open_quote = re.compile(rf'(?m)(?:^|[{separator}]) *+"[^"]*+(?:""[^"]*+)*+\Z')
    lines = _lines(text)
    while True:
        block += text.read(size) + next(lines, "")
        if _has_odd_quotes(block) and open_quote.search(block):
            block += _to_the_closing_quote(lines, origin)
        following = next(lines, "")
        yield _within_limit(block, origin), not following
        if not following:
            return
        block = following


def _lines(text: TextIO) -> Iterator[str]:
    """A line past the limit is cut short, so that it is refused before it fills the memory."""
    return iter(partial(text.readline, MOST_CHARACTERS + 1), "")


def _within_limit(block: str, origin: str) -> str:
    start = 0
    while len(block) - start > MOST_CHARACTERS:
        if not (start := block.rfind("\n", start, start + MOST_CHARACTERS + 1) + 1):
            raise _too_long(origin)
    return block


def _too_long(origin: str) -> InputError:
    message = f"{origin} has a line or a cell of over {MOST_CHARACTERS:,} characters"
    return InputError(message, "put one record on each line, and close every quote")


def _to_the_closing_quote(lines: Iterator[str], origin: str) -> str:
    rest = io.StringIO()
    for line in lines:
        rest.write(line)
        if rest.tell() > MOST_CHARACTERS:
            raise _too_long(origin)
        if _has_odd_quotes(line):
            break
    return rest.getvalue()


def _has_odd_quotes(block: str) -> bool:
    return '"' in block and block.count('"') % 2 == 1


def _parse_regular(block: str, separator: str, width: int) -> list[Cells] | None:
    """Arrow's quick reading, or None if the rows need a closer look."""
    quoted = '"' in block
    if separator == " " or (quoted and (_has_odd_quotes(block) or f'{separator} "' in block)):
        return None
    names = [str(position) for position in range(width)]
    block_bytes = min(max(1 << 20, width << 14), 1 << 28)  # Each costs time for every column.
    # Arrow's threads may let go of their input as Python exits, which aborts if Python owns it.
    copy = pa.BufferOutputStream()
    copy.write(block.encode())
    try:
        table = pyarrow.csv.read_csv(
            copy.getvalue(),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_bytes),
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
    if len(table) and looks_like_footer([column[-1].as_py() for column in table.columns], width):
        return None
    return [ArrowCells(column) for column in table.columns]


def _parse_irregular(block: str, separator: str, place: Records) -> list[list[str]]:
    grid: list[list[str]] = []
    try:
        grid.extend(_rows(io.StringIO(block), separator, strict=_has_odd_quotes(block)))
    except csv.Error as error:
        if "limit" in str(error):
            raise _too_long(str(place.origin)) from None
        help = 'close it, and write a quote inside quotes as ""'
        raise place.error("a quote is left open", help, row=sum(map(bool, grid))) from None
    return grid
