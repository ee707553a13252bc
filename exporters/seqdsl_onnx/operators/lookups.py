"""Look-ups whose results stand side by side, done as one."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl_onnx.graph import Value, apply, integers

_FEWEST = 10  # Joining takes seven nodes.
_MOST_ENTRIES = 33 * 32  # Those of the widest one-hot table. Padding larger ones would cost more.


def joined_lookups(parts: Sequence[Value]) -> list[Value]:
    """Matrices that make the same row as `parts` do."""
    joined = []
    for are_lookups, neighbours in groupby(parts, lambda part: _small_table(part) is not None):
        group = list(neighbours)
        joined += [_as_one(group)] if are_lookups and len(group) >= _FEWEST else group
    return joined


def _small_table(part: Value) -> NDArray[Any] | None:
    gather = part.made_by("Gather")
    # Any other index might be out of range, and would then read its neighbour's table.
    if not (gather and (indices := gather.inputs[1]) and indices.made_by("LabelEncoder")):
        return None
    table = gather.source.array
    return table if table is not None and table.size <= _MOST_ENTRIES else None


def _as_one(lookups: Sequence[Value]) -> Value:
    tables = [table for each in lookups if (table := _small_table(each)) is not None]
    heights, widths = np.array([table.shape for table in tables]).T
    widest = int(widths.max())
    stacked = np.vstack([np.pad(x, [(0, 0), (0, widest - x.shape[1])]) for x in tables])
    indices = apply("Concat", *(each.node.inputs[1] for each in lookups if each.node), axis=0)
    indices = apply("Transpose", apply("Reshape", indices, integers(len(tables), -1)), perm=[1, 0])
    padded = apply("Gather", stacked, apply("Add", indices, np.cumsum(heights) - heights))
    rows = apply("Reshape", padded, integers(-1, len(tables) * widest))
    return apply("Gather", rows, np.flatnonzero(np.arange(widest) < widths[:, None]), axis=1)
