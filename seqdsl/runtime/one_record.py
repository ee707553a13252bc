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

from seqdsl.runtime.dates import moments
from seqdsl.runtime.label_reading import NESTED
from seqdsl.runtime.reader import Feeds, RecordReader
from seqdsl.runtime.schema import PACKED_INPUT, NumberColumn
from seqdsl.runtime.sessions import unchecked_run

Run = Callable[[], list[NDArray[Any]]]

_FEWEST_BOUND = 12  # Bound outputs take as long to fetch as these many inputs to convert.


class RecordBuffers(threading.local):
    """Inputs of one row that are filled again for each record. Each thread has its own."""

    def __init__(self, reader: RecordReader, session: Any) -> None:
        schema = reader.schema
        numbers, labels = np.empty(len(schema.numbers)), np.empty(len(reader.categories), object)
        names = [column.name for column in schema.numbers]
        feeds: Feeds = {PACKED_INPUT: numbers[None]}
        if not schema.packs_numbers:
            feeds = {schema.input_names[name]: numbers[i : i + 1] for i, name in enumerate(names)}
        categories = []
        for i, (name, category) in enumerate(reader.categories.items()):
            feeds[schema.input_names[name]] = labels[i : i + 1]
            categories.append((i, name, category.exact.get, category.read))
        numbers_of: Callable[[Any], Sequence[Any]]
        numbers_of = itemgetter(*names) if len(names) > 1 else partial(_plain, names)
        if any(column.date for column in schema.numbers):
            numbers_of = partial(_with_dates, schema.numbers)
        # One attribute, as each look-up on a thread-local object is slow.
        self._state = (
            numbers_of,
            struct.Struct(f"{len(names)}d").pack_into,
            numbers.data,
            labels,
            categories,
            _runner(session, feeds),
        )

    def fill(self, record: Mapping[str, Any]) -> Run | None:
        """None if the record needs the full reader: names spelled otherwise, numbers as text."""
        numbers_of, pack_into, numbers, labels, categories, run = self._state
        try:
            values = numbers_of(record)
            try:
                pack_into(numbers, 0, *values)
            except struct.error:
                pack_into(numbers, 0, *[nan if value is None else value for value in values])
            for i, name, exact, read in categories:
                value = record[name]
                if (label := exact(value)) is None:
                    if isinstance(value, NESTED):
                        return None
                    label = read(value)
                labels[i] = label
        except (LookupError, TypeError, OverflowError, struct.error):
            return None
        return run


def _runner(session: Any, feeds: Feeds) -> Run:
    """Converting an input takes as long as an operator, and binding it spares that."""
    outputs = [output.name for output in session.get_outputs()]
    # Text cannot be bound, and a card would keep the copy that it got when binding.
    can_bind = all(x.dtype != object for x in feeds.values()) and len(session.get_providers()) == 1
    if not can_bind or len(feeds) < _FEWEST_BOUND:
        return partial(unchecked_run(session), outputs, feeds, None)
    binding = session.io_binding()
    for name, buffer in feeds.items():
        binding.bind_cpu_input(name, buffer)
    for name in outputs:
        binding.bind_output(name)

    def run() -> list[NDArray[Any]]:
        session.run_with_iobinding(binding)
        # Not copy_outputs_to_cpu, which crashes on text.
        return [output.numpy() for output in binding.get_outputs()]

    return run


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
