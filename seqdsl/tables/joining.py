"""Rows from several batches or shards as one table, whose errors still name each row's file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from seqdsl.errors import InputError
from seqdsl.runtime.cells import ArrowCells, Cells, Indices, ListCells
from seqdsl.runtime.records import Records


class Excerpt(NamedTuple):
    records: Records
    rows: Indices
    """Where each stands in its file."""

    @classmethod
    def whole(cls, records: Records) -> "Excerpt":
        return cls(records, records.rows_before + np.arange(len(records)))

    def take(self, rows: Indices) -> "Excerpt":
        columns = [_taken(cells, rows) for cells in self.records.columns]
        return Excerpt(replace(self.records, columns=columns), self.rows[rows])


def joined(excerpts: Sequence[Excerpt], origin: str) -> Records:
    parts = [excerpt.records for excerpt in excerpts]
    marks = {part.decimal: part.origin for part in parts if part.decimal}
    if len(marks) > 1:
        message = f"{marks[',']} has a decimal comma, but {marks['.']} a decimal point"
        raise InputError(message, "save the shards alike")
    origins, rows = [part.origin for part in parts], [excerpt.rows for excerpt in excerpts]
    starts = np.cumsum([0, *map(len, rows)])

    def source_of(row: int) -> tuple[str | None, int]:
        part = int(starts.searchsorted(row, "right")) - 1
        return origins[part], int(rows[part][row - starts[part]])

    # Later JSON records may have more keys.
    widths = zip_longest(*(part.columns for part in parts))
    columns = [_joined([*map(_or_gaps, each, parts)]) for each in widths]
    return Records(parts[-1].names, columns, origin, 0, next(iter(marks), None), {}, source_of)


def _or_gaps(cells: Cells | None, part: Records) -> Cells:
    return part.gaps() if cells is None else cells


def _joined(parts: Sequence[Cells]) -> Cells:
    if all(isinstance(cells, ArrowCells) for cells in parts):
        import pyarrow as pa

        with suppress(pa.ArrowException):  # Numbers in one shard may be text in another.
            tables = [pa.Table.from_arrays([_decoded(cells.data)], ["x"]) for cells in parts]
            return ArrowCells(pa.concat_tables(tables, promote_options="permissive").column(0))
    return ListCells(np.concatenate([_objects(cells) for cells in parts]))


def _taken(cells: Cells, rows: Indices) -> Cells:
    if isinstance(cells, ArrowCells):  # Decoded, so that it lets go of the batch's dictionary.
        return ArrowCells(_decoded(cells.data.take(rows)))
    return ListCells([cells.data[row] for row in rows.tolist()])


def _decoded(array: Any) -> Any:
    return array.cast(array.type.value_type) if hasattr(array.type, "index_type") else array


def _objects(cells: Cells) -> Any:
    values, codes = cells.coded()
    return np.fromiter(values, object, len(values))[codes]
