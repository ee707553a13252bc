"""Running a model on rows that were read once, and are then altered column by column."""

from collections.abc import Mapping
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from seqdsl.runtime.predictor import Predictor
from seqdsl.runtime.reader import Feeds
from seqdsl.runtime.schema import PACKED_INPUT, ArrayInput, Schema, Target
from seqdsl.runtime.scores import Array

_PATCHES_A_SIDE = 4


class Probe(Predictor):
    def answer(self, feeds: Feeds) -> dict[str, Array]:
        try:
            return dict(zip(self._outputs, self._run_all(feeds), strict=True))
        except Exception as error:
            self._blame_an_index(error, feeds)
            raise

    def read_one(self, record: object) -> Feeds:
        return self._read_one(record)


class Column(NamedTuple):
    """A raw column, or a patch of an image, and where the graph's inputs hold it."""

    name: str
    feed: str
    place: tuple[int | slice, ...] = ()

    def of(self, feeds: Feeds) -> Array:
        """A view, through which the column can be changed."""
        return feeds[self.feed][:, *self.place]


def columns_of(schema: Schema) -> list[Column]:
    if schema.arrays:
        return [column for array in schema.arrays for column in _parts(array)]
    columns = {name: Column(name, feed) for name, feed in schema.input_names.items()}
    for position, number in enumerate(schema.numbers if schema.packs_numbers else ()):
        columns[number.name] = Column(number.name, PACKED_INPUT, (position,))
    return [columns[name] for name in schema.layout or columns if name in columns]


def take(feeds: Feeds, rows: Array) -> Feeds:
    return {name: feed[rows] for name, feed in feeds.items()}


def row_count(feeds: Feeds) -> int:
    return len(next(iter(feeds.values())))


def values_for(schema: Schema, target: Target, answers: Mapping[str, Array]) -> Array:
    """A target's probabilities or predicted numbers, as a matrix."""
    prediction, probabilities = schema.output_names(target)
    values = answers[prediction if target.kind == "number" else probabilities]
    return values.reshape(len(values), -1).astype(np.float64)


def _parts(array: ArrayInput) -> list[Column]:
    if not array.shape:
        return [Column(array.name, array.name)]
    if len(array.shape) == 1:
        names = array.columns or [f"{array.name}[{n}]" for n in range(array.shape[0])]
        return [Column(name, array.name, (n,)) for n, name in enumerate(names)]
    cuts = [
        sorted({length * n // _PATCHES_A_SIDE for n in range(_PATCHES_A_SIDE + 1)})
        for length in array.shape[:2]
    ]
    return [
        Column(f"{array.name}[{a}:{b}, {c}:{d}]", array.name, (slice(a, b), slice(c, d)))
        for (a, b), (c, d) in product(*map(pairwise, cuts))
    ]
