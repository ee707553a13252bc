"""A batch of raw rows as records of fixed size, counted on the way, and those records as `Rows`."""

from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.categories import too_many_labels
from seqdsl.features.rows import CodedLabels, Rows
from seqdsl.features.streaming.census import LabelCensus
from seqdsl.features.streaming.spill import Packed
from seqdsl.runtime.cells import Coded, Floats, Indices
from seqdsl.runtime.label_reading import coded_labels
from seqdsl.runtime.reader import RecordReader
from seqdsl.runtime.records import Records
from seqdsl.runtime.schema import Schema


class Packer:
    """Numbers stay unscaled and labels become codes, since their statistics are not yet known."""

    def __init__(self, schema: Schema, weighted: bool, is_fitted: bool) -> None:
        self._reader, self._is_fitted = RecordReader(schema), is_fitted
        self._numbers = [column.name for column in schema.numbers]
        self.labels = {column.name: LabelCensus() for column in schema.categories}
        self.record = np.dtype(
            [
                ("numbers", np.float64, (len(schema.numbers),)),
                ("truths", np.float64, (len(schema.targets),)),
                ("codes", np.int32, (len(schema.categories),)),
                ("weight", np.float32, (int(weighted),)),
            ]
        )

    def numbers(self, records: Records) -> dict[str, Floats]:
        cells, columns = records.select(self._numbers), self._reader.schema.numbers
        return {c.name: self._reader.numbers(records, c, cells[c.name]) for c in columns}

    def codes(self, records: Records, train: Indices, wanted: Container[Any]) -> list[NDArray[Any]]:
        """A column with too many labels is refused if it is `wanted`, and else no longer read."""
        columns = []
        for name, cells in records.select(list(self.labels)).items():
            census = self.labels[name]
            if census.overflows and not self._is_fitted:
                columns.append(np.zeros(len(records), np.int32))
                continue
            coded = coded_labels(records, name, cells)
            if self._is_fitted:  # All that the model does not know are then one value.
                coded = Coded([*map(self._reader.categories[name].read, coded.values)], coded.codes)
            columns.append(census.codes(coded, train))
            if census.overflows and name in wanted and not self._is_fitted:
                raise too_many_labels(name, len(census.values))
        return columns

    def pack(self, **fields: Sequence[NDArray[Any]]) -> Packed:
        packed = np.empty(len(fields["truths"][0]), self.record)
        for field, columns in fields.items():
            if columns:
                packed[field] = np.stack(columns).T
        return packed

    def unpacker(self, schema: Schema) -> Callable[[Packed], Rows]:
        """`schema` is the fitted one, which may have left some of the columns out."""
        reader, at = RecordReader(schema), {name: n for n, name in enumerate(self._numbers)}
        texts = {
            name: (n, self._texts(reader, name))
            for n, name in enumerate(self.labels)
            if name in reader.categories
        }

        def unpack(packed: Packed) -> Rows:
            numbers = {c.name: packed["numbers"][:, at[c.name]] for c in schema.numbers}
            labels: dict[str, Any] = {
                name: CodedLabels(known, packed["codes"][:, n])
                for name, (n, known) in texts.items()
            }
            truths = [
                packed["truths"][:, n].astype(np.int64 if target.classes else np.float64)
                for n, target in enumerate(schema.targets)
            ]
            weights = packed["weight"][:, 0].copy() if packed["weight"].shape[1] else None
            return Rows(reader.feeds(numbers, labels), truths, weights)

        return unpack

    def _texts(self, reader: RecordReader, name: str) -> NDArray[Any]:
        values = self.labels[name].values
        return np.array(
            values if self._is_fitted else [*map(reader.categories[name].read, values)], object
        )
