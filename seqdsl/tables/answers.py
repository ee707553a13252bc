"""A model's answers as a table. Arrow arrays are built from buffers: `pa.array` imports pandas."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from seqdsl.errors import InputError
from seqdsl.runtime.cells import ArrowCells, Cells, ListCells
from seqdsl.runtime.schema import Schema
from seqdsl.runtime.values import spell

_TEXT = (pa.string(), pa.large_string())


def answer_table(
    schema: Schema,
    answers: Mapping[str, NDArray[Any]],
    kept: Mapping[str, Cells],
    names: Sequence[str] = (),
    bare: bool = False,
) -> Any:
    """The kept columns, then each target's prediction, under one of `names`, and probabilities."""
    columns = [(name, _of_cells(cells)) for name, cells in kept.items()]
    for position, target in enumerate(schema.targets):
        prediction, probabilities = schema.output_names(target)
        columns += _spread(names[position] if names else prediction, answers[prediction])
        if bare:
            continue
        if probabilities in answers:
            labels = [spell(label) for label in target.classes]
            columns += _spread(
                f"probability{schema.suffix(target)}", answers[probabilities], labels
            )
        for bound in schema.interval_names(target):
            columns += _spread(bound, answers[bound]) if bound in answers else ()
    headers = [spell(name) for name, _ in columns]
    if twice := next((name for name in (*kept, *names) if headers.count(spell(name)) > 1), None):
        message = f"the output would have two columns called {twice!r}"
        raise InputError(message, "give the prediction another name with --as NAME")
    return pa.Table.from_arrays([column for _, column in columns], headers)


def _spread(
    name: str, array: NDArray[Any], labels: Sequence[str] = ()
) -> Iterator[tuple[str, Any]]:
    """One column for each value that a row has."""
    columns = array.reshape(len(array), prod(array.shape[1:])).T
    if len(columns) == 1:
        yield name, _of_array(columns[0])
        return
    for label, column in zip(labels or range(len(columns)), columns, strict=True):
        yield f"{name}_{label}", _of_array(column)


def _of_array(array: NDArray[Any]) -> Any:
    if array.dtype == object:
        return _of_cells(ListCells(array))
    if array.dtype == bool:
        return _of_array(array.view(np.uint8)).cast(pa.bool_())
    values = pa.py_buffer(np.ascontiguousarray(array))
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, values])


def _of_cells(cells: Cells) -> Any:
    if isinstance(cells, ArrowCells):
        kind = cells.data.type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind in _TEXT:
            return cells.data.cast(kind)
    values, codes = cells.coded()
    texts = [spell(value).encode() for value in values]
    offsets = np.cumsum([0, *map(len, texts)]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers).take(_of_array(codes))
