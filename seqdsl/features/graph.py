"""Preprocessing as ONNX nodes. Training runs this very graph, so scoring cannot drift from it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.dataset import Rows
from seqdsl.runtime.chunks import run_in_chunks
from seqdsl.runtime.number_reading import missing_codes
from seqdsl.runtime.reader import RecordReader
from seqdsl.runtime.schema import PACKED_INPUT, CategoryColumn, NumberColumn, Schema
from seqdsl.runtime.sessions import available_cores, open_session
from seqdsl_onnx.graph import Graph, Port, Value, apply, integers
from seqdsl_onnx.serialize import serialize

_LARGEST = np.float32(1e15)  # Even its square is finite in float32.
_ML = "ai.onnx.ml"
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
    return run_in_chunks(_encoding_session(schema), rows.feeds, available_cores())


@lru_cache(maxsize=1)
def _encoding_session(schema: Schema) -> Any:
    ports, tensors = write_preprocessing(schema)
    forms: list[Any] = [(np.float32, (None, len(schema.numbers)))] if schema.numbers else []
    forms += [(np.int64, (None,))] * len(schema.categories)
    # Columns' names are tidied, so none starts with a space.
    outputs = [Port(f" {i}", tensor, *forms[i]) for i, tensor in enumerate(tensors)]
    return open_session(serialize(Graph(ports, outputs)), threads=1)


def read_records(schema: Schema, records: Any) -> Rows:
    """Anything that `Predictor.predict` takes."""
    return Rows(RecordReader(schema).read(records))


def _scaled(columns: Sequence[NumberColumn], values: Value) -> Value:
    """A node costs a third of a microsecond, which is why these are few and mostly fused ones."""
    fill, center, spread = np.array([(c.fill, c.center, c.spread) for c in columns]).T
    values = values + apply("Mul", values, np.float64(0))  # Infinities become NaN.
    for codes in zip_longest(*(missing_codes(c.missing) for c in columns), fillvalue=np.nan):
        values = apply("Where", apply("Equal", values, np.array(codes)), np.float64("nan"), values)
    if (logged := np.array([column.log_offset is not None for column in columns])).any():
        offset = np.array([column.log_offset or 0.0 for column in columns])
        # Below training's least value, the logarithm soon falls without bound.
        floor = np.where(logged, (np.array([column.low for column in columns]) + offset) / 10, 1)
        shifted = apply("Add", values, offset)
        logarithm = apply("Log", apply("Where", apply("Less", shifted, floor), floor, shifted))
        values = apply("Where", logged, logarithm, values)
        fill = np.where(logged, np.log(np.maximum(fill + offset, floor)), fill)
    # Scaler works in float64, but its constants are float32.
    if ((np.abs(center) < 100 * spread) & (np.abs(np.log10(spread)) < 30)).all():
        values = apply("Scaler", values, domain=_ML, offset=[*center], scale=[*1 / spread])
    else:
        values = apply("Cast", apply("Div", apply("Sub", values, center), spread), to=_FLOAT32)
    fills = [*np.clip((fill - center) / spread, -_LARGEST, _LARGEST)]
    values = apply(
        "Imputer", values, domain=_ML, imputed_value_floats=fills, replaced_value_float=np.nan
    )
    return apply("Clip", values, -_LARGEST, _LARGEST)


def _slot(column: CategoryColumn, text: Value) -> Value:
    # onnxruntime turns the gaps of a pandas column into these words.
    slots = dict.fromkeys(("nan", "None", "<NA>"), column.missing_slot) | column.slots
    return apply(
        "LabelEncoder",
        text,
        domain=_ML,
        keys_strings=list(slots),
        values_int64s=list(slots.values()),
        default_int64=column.unseen_slot,
    )
