"""Rows of raw values as named columns, and finding a model's columns among them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from seqdsl.errors import InputError, did_you_mean
from seqdsl.runtime.cells import Cells, ListCells, cells_of
from seqdsl.runtime.schema import DecimalMark, Schema
from seqdsl.runtime.values import name_key, tidy

ABSENT: Any = object()
"""Stands for a key that one record lacks while others have it."""

_FORMS = "give a DataFrame, an Arrow table, a dict of columns, a list of records or a 2-D array"


@dataclass(frozen=True)
class Records:
    names: Sequence[str] | None
    """None for a table without a header."""
    columns: Sequence[Cells]
    origin: str | None = None
    """The file, for messages."""
    rows_before: int = 0
    decimal: DecimalMark | None = None
    """The decimal mark that the file shows, or that the user stated."""
    date_orders: dict[str | None, bool] = field(default_factory=dict)
    """Whether the day comes first, by column or for all. A file's batches share this dict."""
    source_of: Callable[[int], tuple[str | None, int]] | None = None
    """For rows that were gathered from several places: a row's file, and its index there."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def error(
        self, message: str, help: str | None, column: str | None = None, row: int | None = None
    ) -> InputError:
        """An error that says where it is. `row` is an index into these records."""
        origin = self.origin
        if row is not None:
            origin, row = (
                self.source_of(row) if self.source_of else (origin, self.rows_before + row)
            )
            row += 1
        parts = (origin, row and f"row {row}", column is not None and f"column {column!r}")
        place = ", ".join(part for part in parts if part)
        return InputError(f"{place}: {message}" if place else message, help, column=column, row=row)

    def gaps(self) -> Cells:
        """A column in which every value is missing."""
        return ListCells([None] * len(self))

    def position(self, name: str) -> int | None:
        """Where the column is, forgiving spaces, punctuation and case if that leaves one."""
        if name in self._positions:
            return self._positions[name]
        alike = self._positions_by_key.get(name_key(name), [])
        if len(alike) > 1:
            names = " and ".join(repr((self.names or ())[position]) for position in alike)
            raise self.error(f"both {names} could be this column", "rename one", name)
        return alike[0] if alike else None

    def select(self, wanted: Sequence[str]) -> dict[str, Cells]:
        positions = {name: self.position(name) for name in wanted}
        exact = {self._positions.get(name) for name in wanted}
        found = {
            name: self.columns[position]
            for name, position in positions.items()
            if position is not None and (name in self._positions or position not in exact)
        }
        if absent := [name for name in wanted if name not in found]:
            others = [name for name in self.names or () if name not in wanted]
            help = (
                did_you_mean(absent[0], others)
                or f"there are: {listed(self.names or ()) or 'none'}"
            )
            error = self.error(f"there is no column {listed(absent)}", help)
            error.column, error.row = absent[0], 1 if len(self) == 1 else None
            raise error
        for name, cells in found.items():
            if isinstance(cells, _RecordCells) and cells.first_absent is not None:
                help = "give None for a value that is missing"
                raise self.error("the record lacks this column", help, name, cells.first_absent)
        return found

    def named_for(self, schema: Schema) -> "Records":
        """With names from the training layout, if these records have none."""
        if self.names is not None:
            # A frame that was read without a header keeps its positions as names.
            numbered = [positional_name(name) for name in self.names]
            return replace(self, names=numbered) if {*numbered} <= {*schema.layout} else self
        features = set(schema.features)
        targets = {target.name for target in schema.targets}
        layout = schema.layout or (*schema.features, *(target.name for target in schema.targets))
        if not self.columns:
            return replace(self, names=layout, columns=[ListCells([])] * len(layout))
        columns = list(self.columns)
        while len(columns) > len(layout) and columns[-1].is_empty():
            columns.pop()
        layouts = (
            layout,
            [name for name in layout if name not in targets],
            [name for name in layout if name in features],
        )
        for names in layouts:
            if len(names) == len(columns):
                return replace(self, names=names, columns=columns)
        widths = " or ".join(map(str, sorted({len(names) for names in layouts})))
        message = f"rows without column names must have {widths} values, not {len(columns)}"
        raise self.error(message, f"name the columns, or keep training's order: {listed(layout)}")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names or ())}

    @cached_property
    def _positions_by_key(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for name, position in self._positions.items():
            positions.setdefault(name_key(name), []).append(position)
        return positions


class _RecordCells(ListCells):
    @property
    def first_absent(self) -> int | None:
        return next((row for row, value in enumerate(self.data) if value is ABSENT), None)


def as_records(data: Any) -> Records:
    if isinstance(data, Records):
        return data
    if hasattr(data, "column_names"):
        return _from_columns(zip(data.column_names, data.columns, strict=True))
    if hasattr(data, "columns"):
        pairs = data.items() if hasattr(data, "items") else ((c, data[c]) for c in data.columns)
        return _from_columns(pairs)
    if isinstance(data, Mapping):
        return _from_columns(data.items())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_columns((name, data[name]) for name in data.dtype.names)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return Records(None, [ListCells(column) for column in data.T])
    if isinstance(data, Iterable) and not isinstance(data, str | bytes):
        return from_rows(list(data))
    raise InputError(f"records cannot be read from a {type(data).__name__}", _FORMS)


def from_rows(rows: Sequence[Any], absent: Any = ABSENT) -> Records:
    """From dicts, where `absent` stands in for a key that one lacks, or from lists of values."""
    if rows and all(hasattr(row, "keys") for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row.keys())  # noqa: SIM118
        columns = [_RecordCells([row.get(key, absent) for row in rows]) for key in keys]
        return Records(_header(list(keys)), columns or [ListCells(rows)])
    for number, row in enumerate(rows, 1):
        if cells_of(row) is None:
            raise InputError(f"row {number} is not a record", _FORMS, row=number)
        if not len(row):
            raise InputError(f"row {number} has no values", _FORMS, row=number)
        if len(row) != len(rows[0]):
            message = f"row {number} has {len(row)} values, and row 1 has {len(rows[0])}"
            raise InputError(message, "give None for a value that is missing", row=number)
    return Records(None, [ListCells(column) for column in zip(*rows, strict=True)])


def column_names(header: Iterable[Any]) -> list[str]:
    """Names made whole and distinct as pandas does, so that a file and its DataFrame agree."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header):
        name = first = tidy(cell) or f"Unnamed: {position}"
        while name in names:
            repeats[first] += 1
            name = f"{first}.{repeats[first]}"
        names[name] = None
    return list(names)


def positional_name(position: int | str) -> str:
    return f"column_{position}"


def listed(items: Iterable[Any], most: int = 12) -> str:
    written = [repr(item) for item in items]
    more = f" and {len(written) - most:,} more" if len(written) > most else ""
    return ", ".join(written[:most]) + more


def _header(keys: list[Any]) -> list[str] | None:
    return None if keys and keys == list(range(len(keys))) else column_names(keys)


def _from_columns(pairs: Iterable[tuple[Any, Any]]) -> Records:
    keys: list[Any] = []
    columns: list[Cells] = []
    for key, column in pairs:
        if (cells := cells_of(column)) is None:
            help = "give a list for each column, or score a single record with predict_one"
            raise InputError(f"column {key!r} is not a list of values", help, column=str(key))
        if columns and len(cells) != len(columns[0]):
            message = f"column {key!r} has {len(cells)} rows, and {keys[0]!r} has {len(columns[0])}"
            raise InputError(message, "make the columns equally long", column=str(key))
        keys.append(key)
        columns.append(cells)
    return Records(_header(keys), columns)
