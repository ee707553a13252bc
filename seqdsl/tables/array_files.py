"""The inputs and targets of a model of arrays, from `.npz`, `.npy` or a table."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import InputError
from seqdsl.runtime.cells import ListCells
from seqdsl.runtime.records import Records, listed
from seqdsl.runtime.schema import Schema, Target
from seqdsl.runtime.truths import read_truths
from seqdsl.tables.limits import check_zip

_SUFFIXES = ("_test", "", "_train")


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in (".npz", ".npy")


@contextmanager
def open_arrays(path: Path) -> Iterator[Any]:
    """The array of an `.npy`, or those of an `.npz`, which are read as they are asked for."""
    try:
        with path.open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            if not isinstance(arrays, np.ndarray):
                check_zip(arrays.zip, path.name)
            yield arrays
    except InputError:
        raise
    except (ValueError, EOFError, BadZipFile, zlib.error, RuntimeError) as error:
        message = f"{path.name} is not a whole .npz or .npy file of numbers"
        raise InputError(message, "write it with numpy.savez, or give a table") from error
    except MemoryError as error:
        raise InputError(f"{path.name} states a size that does not fit in memory") from error


def read_array_file(path: Path, schema: Schema, notes: list[str]) -> tuple[Any, list[Any]]:
    """The inputs, and the targets if it has them. Test arrays are preferred to others."""
    inputs = [array.name for array in schema.arrays] if len(schema.arrays) > 1 else ["x"]
    outputs = [target.name for target in schema.targets] if len(schema.targets) > 1 else ["y"]
    with open_arrays(path) as arrays:
        if isinstance(arrays, np.ndarray):
            return arrays, []
        for suffix in _SUFFIXES:
            if all(name + suffix in arrays for name in inputs):
                notes.append(f"{path.name}: scoring {listed(name + suffix for name in inputs)}")
                x = [arrays[name + suffix] for name in inputs]
                y = [arrays[name + suffix] for name in outputs if name + suffix in arrays]
                return x if len(x) > 1 else x[0], y
        if len(arrays) == 1:
            return arrays[arrays.files[0]], []
    message = f"{path.name} has no {listed(name + '_test' for name in inputs)}"
    raise InputError(message, f"it has {listed(arrays.files)}")


def split_targets(records: Records, schema: Schema) -> tuple[Records, list[Any]]:
    """A table's input columns and, where one column for each target is left over, those."""
    array = schema.arrays[0]
    if array.columns and records.names is not None:
        used = list(records.select(array.columns).values())
        inputs = records
    else:
        used = list(records.columns[: prod(array.shape)])
        inputs = replace(records, columns=used)
    taken = set(used)
    rest = [cells for cells in records.columns if cells not in taken]
    if all(records.position(target.name) is not None for target in schema.targets):
        rest = list(records.select([target.name for target in schema.targets]).values())
    if len(rest) != len(schema.targets):
        return records, []
    return inputs, [np.array(cells.coded().values, object)[cells.coded().codes] for cells in rest]


def array_truths(
    arrays: Sequence[NDArray[Any]], targets: Sequence[Target], rows: int, origin: str
) -> list[NDArray[Any]]:
    if len(arrays) != len(targets):
        help = "give an .npz with x_test and y_test, or a table with the target in its last column"
        raise InputError(f"{origin} has no targets to compare with", help)
    truths = []
    for array, target in zip(arrays, targets, strict=True):
        if target.kind == "classes" and array.shape[1:] == (len(target.classes),):
            array = np.array(target.classes)[array.argmax(axis=1)]
        size = 1 if target.kind == "classes" else prod(target.shape)
        if array.size != rows * size:
            message = f"the targets of {origin} have the shape {array.shape}"
            raise InputError(message, f"each of its {rows:,} rows needs {size}")
        (truth,) = read_truths(Records([target.name], [ListCells(array.ravel())], origin), [target])
        truths.append(truth if size == 1 else truth.reshape(rows, size))
    return truths
