"""The quick way from one plain record to a graph's inputs."""

import struct
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import nan
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.runtime.binding import BoundRow, Texts, texts_worth_binding
from seqdsl.runtime.dates import moments
from seqdsl.runtime.label_reading import NESTED, UNSEEN
from seqdsl.runtime.reader import Feeds, RecordReader
from seqdsl.runtime.schema import PACKED_INPUT, NumberColumn
from seqdsl.runtime.sessions import unchecked

Run = Callable[[], list[NDArray[Any]]]


class RecordBuffers(threading.local):
    """Inputs of one row that are filled again for each record. Each thread has its own."""

    def __init__(self, reader: RecordReader, session: Any, texts: Texts | None) -> None:
        schema = reader.schema
        numbers = np.empty(len(schema.numbers))
        names = [column.name for column in schema.numbers]
        feeds: Feeds = {PACKED_INPUT: numbers[None]}
        if not schema.packs_numbers:
            feeds = {schema.input_names[name]: numbers[i : i + 1] for i, name in enumerate(names)}
        bound = texts and BoundRow(session, feeds, texts)
        categories = []
        for i, (name, category) in enumerate(reader.categories.items()):
            feeds[port := schema.input_names[name]] = buffer = np.empty(1, object)
            put = bound.setter(port) if bound else buffer.fill
            categories.append((i, name, category.exact.get, category.read, put))
        held: list[str | None] = [None] * len(categories)
        outputs = [output.name for output in session.get_outputs()]
        numbers_of: Callable[[Any], Sequence[Any]]
        numbers_of = itemgetter(*names) if len(names) > 1 else partial(_plain, names)
        if any(column.date for column in schema.numbers):
            numbers_of = partial(_with_dates, schema.numbers)
        # One attribute, as each look-up on a thread-local object is slow.
        self._state = (
            numbers_of,
            struct.Struct(f"{len(names)}d").pack_into,
            numbers.data,
            held,
            categories,
            bound.run if bound else partial(unchecked(session).run, outputs, feeds, None),
        )

    def fill(self, record: Mapping[str, Any]) -> Run | None:
        """None if the record needs the full reader: names spelled otherwise, numbers as text."""
        numbers_of, pack_into, numbers, held, categories, run = self._state
        try:
            values = numbers_of(record)
            try:
                pack_into(numbers, 0, *values)
            except struct.error:
                pack_into(numbers, 0, *[nan if value is None else value for value in values])
            for i, name, exact, read, put in categories:
                value = record[name]
                if (label := exact(value)) is None:
                    if isinstance(value, NESTED):
                        return None
                    label = read(value)
                if label is not held[i]:
                    put(label)
                    held[i] = label
        except (LookupError, TypeError, OverflowError, struct.error):
            return None
        return run


def record_buffers(reader: RecordReader, session: Any) -> RecordBuffers:
    labels = {label for category in reader.categories.values() for label in category.exact.values()}
    return RecordBuffers(reader, session, texts_worth_binding(session, {"", UNSEEN, *labels}))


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
