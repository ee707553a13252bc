"""A column of raw values, wherever it came from. Arrow and pandas are used but never imported."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdsl.runtime.values import tidy

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]


class Coded(NamedTuple):
    """The distinct values, so that each is read once, and which of them each row holds."""

    values: list[Any]
    codes: Indices

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def counts(self, rows: Indices | slice = slice(None)) -> list[int]:
        return list(np.bincount(self.codes[rows], minlength=len(self.values)).tolist())


class Cells(ABC):
    def __init__(self, data: Any) -> None:
        self.data = data

    def __len__(self) -> int:
        return len(self.data)

    @abstractmethod
    def floats(self, plain_text: bool) -> Floats | None:
        """The values if they are numbers already or, with `plain_text`, cheaply made so."""

    @abstractmethod
    def coded(self) -> Coded: ...

    def head(self, rows: int) -> "Cells":
        return type(self)(self.data[:rows])

    def mapped(self, function: Callable[[Any], str]) -> "Cells":
        values, codes = self.coded()
        return ListCells(np.array([function(value) for value in values], object)[codes])

    def is_empty(self) -> bool:
        return not any(map(tidy, self.coded().values))


class ListCells(Cells):
    """A Python sequence, or a numpy array of one dimension."""

    def floats(self, plain_text: bool) -> Floats | None:
        typed = isinstance(self.data, np.ndarray) and self.data.dtype.kind in "biuf"
        if not typed and not set(map(type, self.data)) <= {int, float, type(None)}:
            return None
        try:
            return np.asarray(self.data, np.float64)
        except OverflowError:
            return None

    def coded(self) -> Coded:
        if isinstance(self.data, np.ndarray) and self.data.dtype.kind in "biuf":
            distinct, codes = np.unique(self.data, return_inverse=True)
            return Coded(list(distinct), codes)
        try:
            code_of = {value: code for code, value in enumerate(dict.fromkeys(self.data))}
            return Coded(list(code_of), np.fromiter(map(code_of.get, self.data), np.intp))
        except (TypeError, ValueError):  # A list in a cell, or values unequal to themselves.
            return Coded(list(self.data), np.arange(len(self.data)))


class SeriesCells(Cells):
    """A pandas Series."""

    def floats(self, plain_text: bool) -> Floats | None:
        if self.data.dtype.kind not in "biuf":
            return None
        return np.asarray(self.data.to_numpy(np.float64, na_value=np.nan))

    def coded(self) -> Coded:
        try:
            codes, distinct = self.data.factorize()
        except TypeError:
            return ListCells(self.data.tolist()).coded()
        # As a Python float, a float32 would be spelled with digits that it never had.
        values = list(np.asarray(distinct)) if distinct.dtype.kind == "f" else distinct.tolist()
        absent = codes < 0
        if absent.any():
            return Coded([*values, None], np.where(absent, len(values), codes))
        return Coded(values, codes)

    def head(self, rows: int) -> Cells:
        return SeriesCells(self.data.iloc[:rows])


class ArrowCells(Cells):
    """An Arrow array, read through its buffers because its `to_numpy` imports pandas."""

    def floats(self, plain_text: bool) -> Floats | None:
        kind = str(self.data.type)
        typed = kind.startswith(("int", "uint", "float", "double", "bool", "decimal"))
        if not typed and not (plain_text and kind.endswith("string")):
            return None
        return self._floats

    @cached_property
    def _floats(self) -> Floats | None:
        try:
            self.data[:64].cast("float64", safe=False)  # A cast that fails is slow to say so.
            numbers = _whole(self.data.cast("float64", safe=False))
        except ValueError:
            return None
        values = arrow_values(numbers, np.float64)
        if numbers.null_count:
            return np.where(
                arrow_values(numbers.is_valid().cast("uint8"), np.bool_), values, np.nan
            )
        return values

    def coded(self) -> Coded:
        data = _whole(self.data)
        if hasattr(data, "dictionary_decode"):
            data = data.dictionary_decode()
        try:
            encoded = data.dictionary_encode(null_encoding="encode")
        except NotImplementedError:
            return ListCells(data.to_pylist()).coded()
        if encoded.indices.null_count:
            return ListCells(data.to_pylist()).coded()
        try:
            values = encoded.dictionary.to_pylist()
        except OverflowError:  # A date past the year 9999.
            values = encoded.dictionary.cast("string").to_pylist()
        return Coded(values, arrow_values(encoded.indices, np.int32))


def cells_of(column: Any) -> Cells | None:
    """None for anything but a column."""
    if hasattr(column, "null_count") and hasattr(column, "to_pylist"):
        return ArrowCells(column)
    if hasattr(column, "factorize") and hasattr(column, "iloc"):
        return SeriesCells(column)
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return ListCells(column)
    array = np.asarray(column) if hasattr(column, "__array__") else None
    return ListCells(array) if array is not None and array.ndim == 1 else None


def arrow_values(array: Any, dtype: Any) -> NDArray[Any]:
    """The values of a flat Arrow array, without a copy and whatever lies under its nulls."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _whole(array: Any) -> Any:
    if not hasattr(array, "chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
