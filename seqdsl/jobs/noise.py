"""A quick estimate of how much of a target its columns leave unexplained."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.leaks import label_codes, raw_numbers
from seqdsl.features.rows import Rows
from seqdsl.runtime.schema import Schema

Array = NDArray[Any]

_MOST_ROWS, MOST_QUERIES, _MOST_FEATURES = 16_000, 1000, 400
_MOST_CLASSES, _MOST_LABELS = 30, 12
_NEIGHBOURS, _STEPS = 3, 8


def unexplained_share(schema: Schema, rows: Rows, dropped: Collection[str]) -> float:
    """From 0 to 1: the leave-one-out error of nearest neighbours or an additive model, the less."""
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])
    truth = rows.truths[0]
    y = _indicators(truth, _MOST_CLASSES) if schema.targets[0].classes else truth[:, None]
    y = y / max(np.abs(y).max(), 1e-300)
    y = y - y.mean(0)
    ranks = [_ranks(x) for name, x in raw_numbers(schema, rows).items() if name not in dropped]
    labels = [
        _indicators(label_codes(rows.feeds[schema.input_names[column.name]]), _MOST_LABELS)
        for column in schema.categories[:_MOST_FEATURES]
        if column.name not in dropped
    ]
    del ranks[_MOST_FEATURES:]
    if len(y) <= 2 * _NEIGHBOURS or not y.any():
        return 1.0
    near = np.column_stack([*ranks, *(each / 3 for each in labels)])[:, :_MOST_FEATURES]
    stepped = np.column_stack([*ranks, *labels, *_steps(ranks)])[:, :_MOST_FEATURES]
    error = min(_neighbour_error(near, y), _additive_error(stepped, y))
    return float(min(error / np.mean(y**2), 1.0))


def _ranks(values: Array) -> Array:
    return np.asarray(np.sort(values).searchsorted(values) / len(values), np.float32)


def _indicators(codes: Array, most: int) -> Array:
    return np.asarray(codes[:, None] == np.argsort(-np.bincount(codes))[:most], np.float32)


def _steps(ranks: list[Array]) -> Iterator[Array]:
    for each in ranks[: _MOST_FEATURES // _STEPS]:
        yield np.clip(each[:, None] * _STEPS - np.arange(_STEPS, dtype=np.float32), 0, 1)


def _neighbour_error(x: Array, y: Array) -> float:
    queries = x[:MOST_QUERIES]
    distances = (x * x).sum(1) - 2 * queries @ x.T
    np.fill_diagonal(distances, np.inf)
    guess = np.zeros_like(y[:MOST_QUERIES])
    for _ in range(_NEIGHBOURS):
        nearest = distances.argmin(1)
        guess += y[nearest] / _NEIGHBOURS
        distances[np.arange(len(queries)), nearest] = np.inf
    return float(np.mean((guess - y[:MOST_QUERIES]) ** 2))


def _additive_error(x: Array, y: Array) -> float:
    x = x - x.mean(0)
    solved = x @ np.linalg.inv(x.T @ x + np.eye(x.shape[1])).astype(np.float32)
    leverage = np.minimum((solved * x).sum(1), 0.9)
    return float(np.mean(((y - solved @ (x.T @ y)) / (1 - leverage[:, None])) ** 2))
