"""Sharing a table's rows among training, validation and test."""

from collections.abc import Mapping

import numpy as np

from seqdsl.errors import InputError
from seqdsl.runtime.cells import Indices


def split_rows(
    rows: Indices, strata: Indices, shares: Mapping[str, float], seed: int
) -> dict[str, Indices]:
    """Each split takes its share of the rows that those before it left; "train" keeps the rest."""
    held_out = {}
    for stream, (name, share) in enumerate(shares.items()):
        if not share:
            continue
        count = max(round(len(rows) * share), 1)
        if count >= len(rows):
            message = f"{name}_split={share:g} leaves none of {len(rows)} rows to train on"
            raise InputError(message, "lower it, or add rows")
        ordered = _interleaved(np.random.default_rng([seed, stream]).permutation(rows), strata)
        rows, held_out[name] = np.sort(ordered[:-count]), np.sort(ordered[-count:])
    return {"train": rows, **dict(reversed(held_out.items()))}


def _interleaved(rows: Indices, strata: Indices) -> Indices:
    """Ordered so that any tail holds each class in proportion, and each has a row at the head."""
    classes = strata[rows]
    sizes = np.bincount(classes)
    by_class = np.argsort(classes, kind="stable")
    rank = np.empty(len(rows))
    rank[by_class] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rows[np.argsort(np.where(rank, rank + 0.5, 0) / sizes[classes], kind="stable")]
