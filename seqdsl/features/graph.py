"""Preprocessing as ONNX nodes. Training runs this very graph, so scoring cannot drift from it."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.rows import CodedLabels, Rows
from seqdsl.features.scaling import ML, write_numbers
from seqdsl.runtime.chunks import run_in_chunks
from seqdsl.runtime.reader import Feeds, RecordReader
from seqdsl.runtime.schema import PACKED_INPUT, CategoryColumn, Schema
from seqdsl.runtime.sessions import available_cores, open_session
from seqdsl_onnx.graph import Graph, Port, Value, apply, integers
from seqdsl_onnx.serialize import serialize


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
        return [packed, *labels], [write_numbers(schema.numbers, packed.value), *tensors]
    numbers = [Port(names[c.name], Value(), np.float64, (None,)) for c in schema.numbers]
    if numbers:
        joined = apply("Concat", *(port.value for port in numbers), axis=0)
        matrix = apply("Transpose", apply("Reshape", joined, integers(count, -1)), perm=[1, 0])
        tensors.insert(0, write_numbers(schema.numbers, matrix))
    order = {names.get(name): position for position, name in enumerate(schema.layout)}
    return sorted(numbers + labels, key=lambda port: order.get(port.name, 0)), tensors


def encode(schema: Schema, rows: Rows) -> list[NDArray[Any]]:
    """The network's inputs for these rows."""
    if schema.arrays:
        return [np.require(rows.feeds[a.name], np.float32, ["C", "W"]) for a in schema.arrays]
    feeds: dict[str, Any] = rows.feeds
    if not (coded := {name: x for name, x in feeds.items() if isinstance(x, CodedLabels)}):
        return _run(schema, feeds)
    most, of_labels = max(len(x.texts) for x in coded.values()), replace(schema, numbers=())
    texts = (np.resize(labels.texts, most) for labels in coded.values())
    tables = _run(of_labels, dict(zip(of_labels.input_names.values(), texts, strict=True)))
    numbers = {name: x for name, x in feeds.items() if name not in coded}
    scaled = _run(replace(schema, categories=()), numbers) if numbers else []
    return [*scaled, *(slots[x.codes] for slots, x in zip(tables, coded.values(), strict=True))]


def _run(schema: Schema, feeds: Feeds) -> list[NDArray[Any]]:
    return run_in_chunks(_encoding_session(schema), feeds, available_cores())


@lru_cache(maxsize=2)
def _encoding_session(schema: Schema) -> Any:
    ports, tensors = write_preprocessing(schema)
    forms: list[Any] = [(np.float32, (None, schema.number_width))] if schema.numbers else []
    forms += [(np.int64, (None,))] * len(schema.categories)
    # Columns' names are tidied, so none starts with a space.
    outputs = [Port(f" {i}", tensor, *forms[i]) for i, tensor in enumerate(tensors)]
    return open_session(serialize(Graph(ports, outputs)), threads=1)


def read_records(schema: Schema, records: Any) -> Rows:
    """Anything that `Predictor.predict` takes."""
    return Rows(RecordReader(schema).read(records))


def _slot(column: CategoryColumn, text: Value) -> Value:
    # onnxruntime turns the gaps of a pandas column into these words.
    slots = dict.fromkeys(("nan", "None", "<NA>"), column.missing_slot) | column.slots
    return apply(
        "LabelEncoder",
        text,
        domain=ML,
        keys_strings=list(slots),
        values_int64s=list(slots.values()),
        default_int64=column.unseen_slot,
    )
