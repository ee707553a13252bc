"""Preprocessing as ONNX nodes. Training runs this very graph, so scoring cannot drift from it."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.dataset import Rows
from seqdsl.runtime.chunks import run_in_chunks
from seqdsl.runtime.number_reading import missing_codes
from seqdsl.runtime.reader import Feeds, RecordReader
from seqdsl.runtime.schema import PACKED_INPUT, CategoryColumn, NumberColumn, Schema
from seqdsl.runtime.sessions import available_cores, open_session
from seqdsl_onnx.graph import Graph, Port, Value, apply, integers
from seqdsl_onnx.serialize import serialize

_LARGEST = np.float64(1e15)  # Even its square is finite in float32.
_FLOAT32 = 1  # ONNX's code for the type.


def write_preprocessing(schema: Schema) -> tuple[list[Port], list[Value]]:
    """The file's inputs, and the network's: scaled numbers, then each category's slot."""
    if schema.arrays:
        ports = [Port(a.name, Value(), np.float32, (None, *a.shape)) for a in schema.arrays]
        return ports, [port.value for port in ports]
    names, count = schema.input_names, len(schema.numbers)
    labels = [Port(names[c.name], Value(), object, (None,)) for c in schema.categories]
    tensors = [_slot(c, port.value) for c, port in zip(schema.categories, labels, strict=True)]
    if schema.packs_numbers:
        packed = Port(PACKED_INPUT, Value(), np.float64, (None, count))
        return [packed, *labels], [_scaled(schema.numbers, packed.value), *tensors]
    numbers = [Port(names[c.name], Value(), np.float64, (None,)) for c in schema.numbers]
    if numbers:
        joined = apply("Concat", *(port.value for port in numbers), axis=0)
        matrix = apply("Transpose", apply("Reshape", joined, integers(count, -1)), perm=[1, 0])
        tensors.insert(0, _scaled(schema.numbers, matrix))
    order = {names.get(name): position for position, name in enumerate(schema.layout)}
    return sorted(numbers + labels, key=lambda port: order.get(port.name, 0)), tensors


def encode(schema: Schema, rows: Rows) -> list[NDArray[Any]]:
    """The network's inputs for these rows."""
    if schema.arrays:
        return [np.require(rows.feeds[a.name], np.float32, ["C", "W"]) for a in schema.arrays]
    ports, tensors = write_preprocessing(schema)
    forms: list[Any] = [(np.float32, (None, len(schema.numbers)))] if schema.numbers else []
    forms += [(np.int64, (None,))] * len(schema.categories)
    # Columns' names are tidied, so none starts with a space.
    outputs = [Port(f" {i}", tensor, *forms[i]) for i, tensor in enumerate(tensors)]
    session = open_session(serialize(Graph(ports, outputs)), threads=1)
    return run_in_chunks(session, rows.feeds, available_cores())


def feeds(schema: Schema, rows: Rows, limit: int) -> Feeds:
    """The first rows, as the file's raw inputs."""
    return {name: np.ascontiguousarray(feed[:limit]) for name, feed in rows.feeds.items()}


def read_records(schema: Schema, records: Any) -> Rows:
    """Anything that `Predictor.predict` takes."""
    return Rows(RecordReader(schema).read(records))


def _scaled(columns: Sequence[NumberColumn], values: Value) -> Value:
    fill = np.array([column.fill for column in columns])
    finite = apply("Less", apply("Abs", values), np.float64(np.inf))
    values = apply("Where", finite, values, fill)
    for codes in zip_longest(*(missing_codes(c.missing) for c in columns), fillvalue=np.nan):
        values = apply("Where", apply("Equal", values, np.array(codes)), fill, values)
    if (logged := np.array([column.log_offset is not None for column in columns])).any():
        offset = np.array([column.log_offset or 0.0 for column in columns])
        # Below training's least value, the logarithm soon falls without bound.
        floor = np.where(logged, (np.array([column.low for column in columns]) + offset) / 10, 1)
        logarithm = apply("Log", apply("Max", apply("Add", values, offset), floor))
        values = apply("Where", logged, logarithm, values)
    centered = apply("Sub", values, np.array([column.center for column in columns]))
    scaled = apply("Div", centered, np.array([column.spread for column in columns]))
    return apply("Cast", apply("Clip", scaled, -_LARGEST, _LARGEST), to=_FLOAT32)


def _slot(column: CategoryColumn, text: Value) -> Value:
    # onnxruntime turns the gaps of a pandas column into these words.
    slots = dict.fromkeys(("nan", "None", "<NA>"), column.missing_slot) | column.slots
    return apply(
        "LabelEncoder",
        text,
        domain="ai.onnx.ml",
        keys_strings=list(slots),
        values_int64s=list(slots.values()),
        default_int64=column.unseen_slot,
    )
