"""The inputs of a model that was trained on arrays."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import InputError
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.records import Records, as_records, listed
from seqdsl.runtime.schema import ArrayInput, Schema


def read_arrays(schema: Schema, data: Any) -> dict[str, NDArray[Any]]:
    names = [array.name for array in schema.arrays]
    if (
        isinstance(data, Mapping)
        and all(name in data for name in names)
        and not _is_table(schema, data)
    ):
        parts = [data[name] for name in names]
    elif len(names) == 1:
        parts = [data]
    elif isinstance(data, Sequence) and len(data) == len(names):
        parts = list(data)
    else:
        message = f"the model has {len(names)} inputs: {listed(names)}"
        raise InputError(message, "give a list of arrays in that order, or a dict by name")
    feeds = {
        array.name: _read(array, part) for array, part in zip(schema.arrays, parts, strict=True)
    }
    if len({len(feed) for feed in feeds.values()}) > 1:
        lengths = listed(len(feed) for feed in feeds.values())
        raise InputError(f"the inputs have {lengths} rows", "make them equally long")
    return feeds


def _is_table(schema: Schema, data: Mapping[Any, Any]) -> bool:
    """Whether a key such as `x` names a column of the training frame, rather than the input."""
    return bool(schema.features) and all(name in data for name in schema.features)


def _read(array: ArrayInput, data: Any) -> NDArray[Any]:
    first = data[0] if isinstance(data, Sequence) and data else None
    if isinstance(data, Records | Mapping) or hasattr(data, "columns") or hasattr(first, "keys"):
        data = _from_records(array, as_records(data))
    try:
        with np.errstate(over="ignore"):
            values = np.asarray(data, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"input {array.name!r} is not an array of numbers: {error}") from None
    size = prod(array.shape)
    row_shape = [length for length in values.shape[1:] if length != 1]
    fits = row_shape in ([length for length in array.shape if length != 1], [size])
    if not values.ndim or not (fits or len(values) == 0):
        wanted = ", ".join(map(str, ("N", *array.shape)))
        message = f"input {array.name!r} must have the shape ({wanted}), not {values.shape}"
        raise InputError(message, "the first axis counts rows; predict_one takes a single row")
    if not (finite := np.isfinite(values)).all():
        row, position = divmod(int(finite.argmin()), size)
        column = array.columns[position] if array.columns else array.name
        message = f"row {row + 1}, column {column!r}: a value is missing or infinite"
        help = "a model of arrays takes them as they are; train on a Table to have gaps filled"
        raise InputError(message, help, column=column, row=row + 1)
    return values.reshape(len(values), *array.shape)


def _from_records(array: ArrayInput, records: Records) -> NDArray[Any]:
    if array.columns and records.names is not None:
        columns = records.select(array.columns)
    else:
        names = records.names or map(str, range(len(records.columns)))
        columns = dict(zip(names, records.columns, strict=False))
    return np.array([read_numbers(records, name, cells) for name, cells in columns.items()]).T
