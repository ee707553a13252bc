"""The quick way from one plain record to a graph's inputs."""

import struct
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import nan
from operator import itemgetter
from typing import Any

import numpy as np

from seqdsl.runtime.dates import moments
from seqdsl.runtime.label_reading import NESTED
from seqdsl.runtime.reader import Feeds, RecordReader
from seqdsl.runtime.schema import PACKED_INPUT, NumberColumn


class RecordBuffers(threading.local):
    """Inputs of one row that are filled again for each record. Each thread has its own."""

    def __init__(self, reader: RecordReader) -> None:
        schema = reader.schema
        numbers = np.empty(len(schema.numbers))
        names = [column.name for column in schema.numbers]
        feeds: Feeds = {PACKED_INPUT: numbers[None]}
        if not schema.packs_numbers:
            feeds = {schema.input_names[name]: numbers[i : i + 1] for i, name in enumerate(names)}
        categories = []
        for name, category in reader.categories.items():
            feeds[schema.input_names[name]] = buffer = np.empty(1, object)
            categories.append((name, buffer, category.exact.get, category.read))
        numbers_of: Callable[[Any], Sequence[Any]]
        numbers_of = itemgetter(*names) if len(names) > 1 else partial(_plain, names)
        if any(column.date for column in schema.numbers):
            numbers_of = partial(_with_dates, schema.numbers)
        # One attribute, as each look-up on a thread-local object is slow.
        self._state = (
            numbers_of,
            struct.Struct(f"{len(names)}d").pack_into,
            numbers.data,
            categories,
            feeds,
        )

    def fill(self, record: Mapping[str, Any]) -> Feeds | None:
        """None if the record needs the full reader: names spelled otherwise, numbers as text."""
        numbers_of, pack_into, numbers, categories, feeds = self._state
        try:
            values = numbers_of(record)
            try:
                pack_into(numbers, 0, *values)
            except struct.error:
                pack_into(numbers, 0, *[nan if value is None else value for value in values])
            for name, buffer, exact, read in categories:
                value = record[name]
                if (label := exact(value)) is None:
                    if isinstance(value, NESTED):
                        return None
                    label = read(value)
                buffer[0] = label
        except (LookupError, TypeError, OverflowError, struct.error):
            return None
        return feeds


def _plain(names: Sequence[str], record: Mapping[str, Any]) -> list[Any]:
    return [record[name] for name in names]


def _with_dates(columns: Sequence[NumberColumn], record: Mapping[str, Any]) -> list[Any]:
    return [_seconds(record[c.name], c) if c.date else record[c.name] for c in columns]


def _seconds(value: Any, column: NumberColumn) -> float:
    """A LookupError leaves whatever is doubtful to the full reader."""
    found = moments(value)
    if column.missing or (column.day_first is None and found[True] != found[False]):
        raise LookupError
    return found[bool(column.day_first)]
