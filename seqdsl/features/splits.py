"""Sharing a table's rows among training, validation and test."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import InputError
from seqdsl.runtime.cells import Indices


class Fold(NamedTuple):
    number: int
    """From 0."""
    among: int


class Keys(NamedTuple):
    """A value for each row. Rows with equal keys are never parted."""

    values: NDArray[Any]
    ordered: bool
    """Whether larger keys are later, and so are held out; else they number groups."""


def split_rows(
    rows: Indices,
    strata: Indices,
    shares: Mapping[str, float],
    seed: int,
    keys: Keys | None = None,
    fold: Fold | None = None,
) -> dict[str, Indices]:
    """Each split takes its share of the rows that those before it left; "train" keeps the rest.

    With a `fold`, the test rows are set aside altogether, and that fold of the rest is the test.
    """
    held_out = {}
    for stream, (name, share) in enumerate(shares.items()):
        if share:
            line = _Line(rows, strata, keys, np.random.default_rng([seed, stream]))
            cut = line.cut(len(rows) - max(round(len(rows) * share), 1), f"{name}_split={share:g}")
            rows, held_out[name] = np.sort(line.rows[:cut]), np.sort(line.rows[cut:])
        if fold and name == "test":
            line = _Line(rows, strata, keys, np.random.default_rng([seed, len(shares)]))
            rows, held_out[name] = line.fold(fold)
    return {"train": rows, **dict(reversed(held_out.items()))}


class _Line:
    """Rows in an order where any stretch is a fair split, and the places where it may be cut."""

    def __init__(
        self, rows: Indices, strata: Indices, keys: Keys | None, rng: np.random.Generator
    ) -> None:
        self.ordered = bool(keys and keys.ordered)
        if keys is None:
            self.rows, self.places = (
                _interleaved(rng.permutation(rows), strata),
                np.arange(1, len(rows)),
            )
            return
        values = keys.values[rows]
        values = values if keys.ordered else rng.permutation(values.max() + 1)[values]
        order = np.argsort(values, kind="stable")
        self.rows, self.places = rows[order], np.flatnonzero(np.diff(values[order])) + 1

    def cut(self, near: float, option: str) -> int:
        if not len(self.places) or near <= 0:
            cause = "" if len(self.places) or len(self.rows) < 2 else ", which all have one key,"
            message = f"{option} leaves none of {len(self.rows)} rows{cause} to train on"
            raise InputError(message, "lower it, or add rows")
        return int(self.places[np.abs(self.places - near).argmin()])

    def fold(self, fold: Fold) -> tuple[Indices, Indices]:
        """In time, each fold trains only on the stretches before it."""
        parts, option = fold.among + self.ordered, f"--folds {fold.among}"
        cuts = [0, *(self.cut(len(self.rows) * n / parts, option) for n in range(1, parts))]
        if len(set(cuts)) < parts:
            raise InputError(f"there are too few rows or keys for {option}", "use fewer folds")
        start, stop = [*cuts, len(self.rows)][fold.number + self.ordered :][:2]
        others = self.rows[:start] if self.ordered else np.r_[self.rows[:start], self.rows[stop:]]
        return np.sort(others), np.sort(self.rows[start:stop])


def _interleaved(rows: Indices, strata: Indices) -> Indices:
    """Ordered so that any tail holds each class in proportion, and each has a row at the head."""
    classes = strata[rows]
    sizes = np.bincount(classes)
    by_class = np.argsort(classes, kind="stable")
    rank = np.empty(len(rows))
    rank[by_class] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rows[np.argsort(np.where(rank, rank + 0.5, 0) / sizes[classes], kind="stable")]
