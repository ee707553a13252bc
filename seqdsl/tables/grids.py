"""Rows of cells as columns, without what people put between and below them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from seqdsl.runtime.cells import Cells, ListCells
from seqdsl.runtime.records import Records, column_names
from seqdsl.runtime.values import label_key, plain_number, tidy
from seqdsl.tables.headers import Grid, Hints, filled

_TOTALS = ("total", "totals", "grand total", "sum")


def grid_columns(grid: Grid, width: int, place: Records, hints: Hints, last: bool) -> list[Cells]:
    """`place` says which file the rows are from and how many came before; `last`, that it ends."""
    rows = [row for row in grid if filled(row) or (width == 1 and row)]
    if place.names and width > 1 and plain_number(place.names[0]) is None:
        # Files that were joined end to end repeat their header.
        header, count = list(place.names), len(rows)
        rows = [row for row in rows if row[1:2] != header[1:2] or column_names(row) != header]
        if len(rows) < count:
            hints.note(f"{place.origin}: skipped {count - len(rows)} repeats of the header")
    firsts: Counter[str] = Counter()
    while last and len(rows) > 1 and looks_like_footer(rows[-1], width):
        firsts = firsts or Counter(map(_first, rows))
        if firsts[_first(rows[-1])] > 1:
            break  # A label like any other.
        hints.note(f"{place.origin}: skipped {_first(rows.pop())[:60]!r} below the table")
    for index, row in enumerate(rows):
        if len(row) < width or filled(row[width:]):
            help = "put quotes around values that hold the separator, and leave a gap empty"
            raise place.error(f"{len(row)} values where {width} belong", help, row=index)
    return [ListCells([row[position] for row in rows]) for position in range(width)]


def looks_like_footer(row: Sequence[Any], width: int) -> bool:
    """A row of totals, or a lone remark."""
    first = _first(row)
    if label_key(first).rstrip(":") in _TOTALS:
        return width > 1
    remark = filled(row) == 1 and plain_number(first) is None and " " in first
    return remark and (width > 2 or len(row) < width)


def _first(row: Sequence[Any]) -> str:
    return next(filter(None, map(tidy, row)), "")
