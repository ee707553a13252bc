"""Where a table starts among the first rows of a text file or a sheet, and what its header is."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from seqdsl.runtime.records import column_names, listed
from seqdsl.runtime.schema import DecimalMark
from seqdsl.runtime.values import name_key, plain_number, readings, shown_mark, tidy
from seqdsl.tables.limits import check_columns

Grid = Sequence[Sequence[Any]]

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Hints:
    """What is known about a file before it is read, and where remarks on it go."""

    names: Sequence[str] = ()
    decimal: DecimalMark | None = None
    note: Callable[[str], None] = lambda text: None

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(name_key, self.names)) - {""}

    def matches(self, row: Sequence[Any]) -> int:
        return len(self._keys.intersection(map(name_key, row))) if self._keys else 0

    def best_match(self, grid: Grid) -> int:
        return max(map(self.matches, grid[:_MOST_TITLE_ROWS]), default=0)


class Layout(NamedTuple):
    names: list[str] | None
    width: int
    start: int
    """The index of the first row of data."""


def filled(row: Sequence[Any]) -> int:
    return sum(cell is not None and str(cell).strip() != "" for cell in row)


def usual_width(grid: Grid) -> tuple[int, float]:
    """The commonest length of a row, and the share of the rows that have it."""
    lengths = Counter(len(row) for row in grid if filled(row))
    width = max(lengths, key=lambda length: (lengths[length] * min(length, 3), length), default=0)
    return width, lengths[width] / max(lengths.total(), 1)


def find_layout(grid: Grid, hints: Hints, origin: str) -> Layout:
    check_columns(max(map(len, grid), default=0), origin)
    width, _ = usual_width(grid)
    if not width:
        return Layout(None, 0, len(grid))
    top = _find_header(grid, hints)
    if top is None:
        start = next(i for i, row in enumerate(grid) if len(row) == width and filled(row))
        if width > 2:
            start = next(
                (i for i, row in enumerate(grid) if i >= start and not _is_title(row)), start
            )
        layout = Layout(None, width, start)
    else:
        header = list(grid[top])
        body = [row for row in grid[top + 1 :] if len(row) == width]
        if len(header) == width - 1 and _has_row_names(body):
            header.insert(0, "")
        elif not any(filled(row[len(header) :]) for row in body):
            header += [""] * (width - len(header))
        layout = Layout(column_names(header), len(header), top + 1)
        if repeated := [name for name, n in Counter(map(tidy, header)).items() if name and n > 1]:
            hints.note(
                f"{origin}: the header repeats {listed(repeated)}; repeats end in .1, .2, ..."
            )
    if titles := sum(filled(row) > 0 for row in grid[: layout.start if top is None else top]):
        hints.note(f"{origin}: skipped {titles} rows above the table")
    return layout


def find_decimal_mark(grid: Grid) -> DecimalMark | None:
    cells = {c for row in grid for c in row[:100] if isinstance(c, str) and not c.isalnum()}
    # Several points alone could be an address or a version, so they show nothing.
    return shown_mark(readings(c) for c in cells if "," in c or c.count(".") == 1)


def _find_header(grid: Grid, hints: Hints) -> int | None:
    top = grid[:_MOST_TITLE_ROWS]
    fullest = max(map(filled, grid))
    full = [index for index, row in enumerate(top) if filled(row) * 2 > fullest]
    matches = [hints.matches(row) for row in top]
    named = max(range(len(top)), key=lambda index: (matches[index], index in full))
    if (
        matches[named] * 2 > min(len(set(hints.names)), fullest)
        and filled(top[named]) * 2 >= fullest
        and not _is_data(top[named], grid[named + 1 :])
    ):
        return named
    width, _ = usual_width(grid)
    first = next((index for index in full if len(top[index]) >= width - 1), None)
    return first if first is not None and _is_header(grid[first], grid[first + 1 :]) else None


def _is_header(row: Sequence[Any], below: Grid) -> bool:
    if len(row) > 2 and [*map(tidy, row)] == [*map(str, range(len(row)))]:
        # What pandas writes for columns without names, unless it could be a row like the others.
        return len(row) > 5 or not all(tidy(cell).isdigit() for other in below for cell in other)
    body = [other[-len(row) :] for other in below[:50] if len(other) - len(row) in (0, 1)]
    columns = list(zip(row, zip(*body, strict=True), strict=False))
    above_numbers = [cell for cell, column in columns if _heads_numbers(cell, column)]
    if above_numbers:
        return any(not readings(cell) for cell in above_numbers)
    numbers = any(plain_number(cell) is not None for cell in row)
    return not numbers and not any(tidy(cell) and cell in column for cell, column in columns)


def _is_data(row: Sequence[Any], below: Grid) -> bool:
    """Whether a name in the row is only a label: there are numbers beside it, and it recurs."""
    words = [(position, cell) for position, cell in enumerate(row) if not readings(cell)]
    recur = all(any(cell in other[at : at + 1] for other in below) for at, cell in words)
    return bool(words) and recur and any(plain_number(cell) is not None for cell in row)


def _heads_numbers(top: Any, column: Sequence[Any]) -> bool:
    numbers = sum(plain_number(cell) is not None for cell in column)
    words = [cell for cell in column if not readings(cell)]
    return numbers > 9 * (len(words) - (top in words))  # A header may be repeated further down.


def _is_title(row: Sequence[Any]) -> bool:
    return filled(row) <= 1 and all(plain_number(cell) is None for cell in row)


def _has_row_names(body: Grid) -> bool:
    """R's `write.table` gives its row names no place in the header."""
    return len({row[0] for row in body}) == len(body) > 1 and any(filled(row[-1:]) for row in body)
