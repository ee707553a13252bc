"""Arrays as training rows. They are used as they are, so they are checked instead."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.data import Source
from seqdsl.errors import DeclarationError, InputError, Problem
from seqdsl.layers.base import Sizes
from seqdsl.layers.core import Embedding
from seqdsl.layers.graph import Graph
from seqdsl.runtime.reader import RecordReader
from seqdsl.runtime.schema import ArrayInput, Schema, Target
from seqdsl.spec.heads import Head
from seqdsl.tables.array_files import open_arrays
from seqdsl.tables.sources import locate

Array = NDArray[Any]
_USE_A_TABLE = "Table(frame, target=...) reads text and missing values by itself"


def read_archive(source: Source) -> dict[str, tuple[Array, Array]]:
    path = locate(source)
    try:
        with open_arrays(path) as archive:
            if isinstance(archive, np.ndarray):
                raise InputError(f"{path.name} holds one array, without its targets")
            parts = ["train", "test"] if {"x_test", "y_test"} & set(archive) else ["train"]
            return {part: (archive[f"x_{part}"], archive[f"y_{part}"]) for part in parts}
    except KeyError as error:
        message = f"{path.name}: {error.args[0]}"
    except InputError as error:
        message = error.message
    help = "write it with numpy.savez(path, x_train=..., y_train=...), or use Table for a table"
    raise DeclarationError(Problem(message, help, source, "source"))


def input_names(graph: Graph) -> list[str]:
    if len(graph.inputs) == 1:
        return ["x"]
    return [entry.name or f"x_{position}" for position, entry in enumerate(graph.inputs)]


def read_inputs(graph: Graph, x: Any, known: Schema | None) -> tuple[list[ArrayInput], list[Array]]:
    """With the `known` schema of an earlier fit, a DataFrame's columns are matched by name."""
    names = input_names(graph)
    keys = [entry.name or name for entry, name in zip(graph.inputs, names, strict=True)]
    inputs, arrays = [], []
    for position, (name, given) in enumerate(zip(names, _parts(x, keys, "x"), strict=True)):
        earlier = known.arrays[position] if known else None
        columns = tuple(map(str, given.columns)) if hasattr(given, "columns") else None
        if columns and earlier and earlier.columns:
            given = RecordReader(Schema(arrays=(earlier,))).read(given)[name]
        array = numbers(given, name)
        array = array[:, None] if array.ndim == 1 else array
        if (*array.shape[1:], 1) == graph.inputs[position].shape:
            array = array[..., None]
        if earlier and earlier.shape != array.shape[1:]:
            raise InputError(f"{name} needs rows of shape {earlier.shape}, not {array.shape[1:]}")
        arrays.append(array)
        inputs.append(ArrayInput(name, array.shape[1:], (earlier and earlier.columns) or columns))
    return inputs, arrays


def read_truths(heads: Sequence[Head], shapes: Sequence[Sizes], y: Any) -> list[Array]:
    if y is None:
        raise InputError("arrays need their targets", "pass y, or a Table(frame, target=...)")
    parts = _parts(y, [head.name for head in heads], "y")
    return [_truth(*each) for each in zip(heads, shapes, parts, strict=True)]


def read_weights(given: Any) -> Array | None:
    if given is None:
        return None
    weights = numbers(given, "sample_weight").astype(np.float32)
    if weights.size != len(weights) or weights.min(initial=0) < 0:
        raise InputError("sample_weight needs one number for each row, and none below 0")
    return weights.ravel()


def check_indices(graph: Graph, inputs: Sequence[Array]) -> None:
    given: dict[object, Array] = dict(zip(graph.inputs, inputs, strict=True))
    for layer, sources, _ in graph.calls:
        if isinstance(layer, Embedding) and (x := given.get(sources[0])) is not None:
            low, high = x.min(initial=0), x.max(initial=0)
            if low < 0 or high >= layer.input_dim:
                message = f"knows 0 to {layer.input_dim - 1}, but is given {min(low, 0) or high:g}"
                raise layer.misfit(message, "make input_dim one more than the largest", "input_dim")


def target_of(head: Head, shape: Sizes) -> Target:
    """What an output means when no table says."""
    if len(shape) > 1 or not head.loss.for_classes:
        return Target(head.name, "number", shape=() if shape == (1,) else shape)
    if head.loss.task == "binary" and shape != (1,):
        return Target(head.name, "flags", shape=shape)
    return Target(head.name, "classes", tuple(range(max(shape[0], 2))))


def numbers(given: Any, name: str) -> Array:
    """As float32, but for bytes: images stay a quarter of the size until their batch is formed."""
    try:
        array = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        if array.dtype.kind not in "biufO" or not array.ndim:
            raise TypeError(array.dtype)
        with np.errstate(over="ignore"):
            array = np.require(
                array, np.uint8 if array.dtype == np.uint8 else np.float32, ["C", "W"]
            )
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not an array of numbers ({error})", _USE_A_TABLE) from None
    if (
        array.dtype != np.uint8
        and not np.isfinite([array.min(initial=0), array.max(initial=0)]).all()
    ):
        row = int(np.argwhere(~np.isfinite(array))[0, 0]) + 1
        message = f"{name} has a missing or infinite value in row {row}"
        raise InputError(message, _USE_A_TABLE, column=name, row=row)
    return array


def _parts(given: Any, names: Sequence[str], what: str) -> list[Any]:
    if isinstance(given, Mapping) and all(name in given for name in names):
        return [given[name] for name in names]
    is_list = isinstance(given, list | tuple) and len(given) == len(names)
    if is_list and (len(names) > 1 or len(getattr(given[0], "shape", ())) > 1):
        return list(given)
    if len(names) == 1 and not isinstance(given, Mapping):
        return [given]
    help = f"give a list of {len(names)} arrays, or a dict with the keys {', '.join(names)}"
    raise InputError(f"{what} does not match the model", help)


def _truth(head: Head, shape: Sizes, given: Any) -> Array:
    y, task, loss = numbers(given, "y"), head.loss.task, head.loss.names()[0]
    wanted = shape[:-1] if task == "sparse" else shape
    if [n for n in y.shape[1:] if n > 1] != [n for n in wanted if n > 1]:
        help, units = (
            f"make the last layer give rows of shape {y.shape[1:] or (1,)}",
            prod(y.shape[1:]),
        )
        if task == "sparse" and units > 1:
            help = "for one-hot rows, use categorical_crossentropy"
        elif task == "categorical" and units == 1:
            help = "for class numbers, use sparse_categorical_crossentropy or to_categorical(y)"
        message = f"{loss} needs y of shape {(len(y), *wanted)}, not {y.shape}"
        raise DeclarationError(Problem(message, help, head.layer))
    y = y.reshape(len(y), *wanted)
    low, high = y.min(initial=0), y.max(initial=0)
    if task == "sparse":
        if low < 0 or high >= shape[-1] or (y % 1).any():
            message = (
                f"the model ends in {shape[-1]} units, but y runs from {y.min():g} to {high:g}"
            )
            help = "number the classes from 0, and give the last layer a unit for each"
            raise DeclarationError(Problem(message, help, head.layer, "units"))
        return y.astype(np.int64)
    if task != "number" and (low < 0 or high > 1):
        message = f"{loss} needs y from 0 to 1, but it runs from {y.min():g} to {high:g}"
        help = "use 0 and 1 for two classes, or sparse_categorical_crossentropy for more"
        raise DeclarationError(Problem(message, help, head.layer))
    return y.astype(np.float32, copy=False)
