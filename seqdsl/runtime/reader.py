"""Raw records as the inputs of a model's graph."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.runtime.array_reading import read_arrays
from seqdsl.runtime.cells import Cells, Floats
from seqdsl.runtime.date_reading import read_dates
from seqdsl.runtime.label_reading import UNSEEN, CategoryReader, coded_labels
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.records import Records, as_records, listed
from seqdsl.runtime.schema import PACKED_INPUT, NumberColumn, Schema
from seqdsl.runtime.values import tidy

Feeds = dict[str, NDArray[Any]]

_COLUMNS_WITH_EXAMPLES = 4


@dataclass
class Tally:
    """What was not as in training, by column."""

    missing: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    far_out: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    reordered: dict[str, str] = field(default_factory=dict)

    def notes(self) -> Iterator[str]:
        for name, first in self.reordered.items():
            yield f"dates in {name} are read with the {first} first, unlike training's"
        yield from _count_note("missing values", self.missing)
        yield from _count_note("far-out numbers", self.far_out)
        worst = Counter(dict(self.unseen.most_common(_COLUMNS_WITH_EXAMPLES)))
        for name, count in worst.items():
            yield f"unseen or rare labels: {name} {count:,}, such as {listed(self.examples[name])}"
        yield from _count_note("more unseen or rare labels", self.unseen - worst)


def _count_note(what: str, counts: Counter[str]) -> Iterator[str]:
    if found := [f"{name} {count:,}" for name, count in counts.most_common() if count]:
        more = f" and {len(found) - 12} more columns" if len(found) > 12 else ""
        yield f"{what}: {', '.join(found[:12])}{more}"


class RecordReader:
    def __init__(self, schema: Schema, strict: bool = False) -> None:
        self.schema = schema
        self.strict = strict
        self.categories = {column.name: CategoryReader(column) for column in schema.categories}

    def read(self, data: Any, tally: Tally | None = None) -> Feeds:
        schema = self.schema
        if schema.arrays:
            return read_arrays(schema, data)
        records = as_records(data).named_for(schema)
        cells = records.select(schema.features)
        numbers = {c.name: self.numbers(records, c, cells[c.name], tally) for c in schema.numbers}
        labels = {name: self._labels(records, name, cells[name], tally) for name in self.categories}
        return self.feeds(numbers, labels)

    def feeds(self, numbers: dict[str, Floats], labels: dict[str, NDArray[Any]]) -> Feeds:
        """The graph's inputs, from each column's values."""
        schema = self.schema
        if schema.packs_numbers:
            feeds = {schema.input_names[name]: column for name, column in labels.items()}
            return {PACKED_INPUT: np.stack(list(numbers.values())).T, **feeds}
        return {schema.input_names[name]: column for name, column in (numbers | labels).items()}

    def numbers(
        self, records: Records, column: NumberColumn, cells: Cells, tally: Tally | None = None
    ) -> Floats:
        if column.date:
            numbers = read_dates(records, column.name, cells, column.missing, column.day_first)
            order = records.date_orders.get(column.name)
            if tally is not None and {order, column.day_first} == {True, False}:
                tally.reordered[column.name] = "day" if order else "month"
        else:
            numbers = read_numbers(records, column.name, cells, column.missing, column)
        if not self.strict and tally is None:
            return numbers
        span = column.high - column.low
        far_out = (numbers < column.low - span) | (numbers > column.high + span)
        if self.strict and far_out.any():
            row = int(far_out.argmax())
            message = (
                f"{numbers[row]:g} is far outside training's {column.low:g} to {column.high:g}"
            )
            raise records.error(
                message, "check its unit, or score without strict", column.name, row
            )
        if tally is not None:
            tally.far_out[column.name] += int(np.count_nonzero(far_out))
            tally.missing[column.name] += int(np.count_nonzero(np.isnan(numbers)))
        return numbers

    def _labels(
        self, records: Records, name: str, cells: Cells, tally: Tally | None
    ) -> NDArray[Any]:
        coded = coded_labels(records, name, cells)
        reader = self.categories[name]
        labels = [reader.read(value) for value in coded.values]
        unseen = [code for code, label in enumerate(labels) if label == UNSEEN]
        if self.strict and unseen:
            text = tidy(coded.values[unseen[0]])
            known = [label for label in dict.fromkeys(reader.exact.values()) if label]
            message = f"the label {text!r} was unseen or rare in training"
            help = f"the model knows {listed(known)}"
            raise records.error(message, help, name, coded.first_row(unseen[0]))
        if tally is not None:
            counts = coded.counts()
            tally.missing[name] += sum(
                n for n, text in zip(counts, labels, strict=True) if not text
            )
            if unseen:
                tally.unseen[name] += sum(counts[code] for code in unseen)
                tally.examples.setdefault(name, [tidy(coded.values[code]) for code in unseen[:3]])
        return np.array(labels, object)[coded.codes]
