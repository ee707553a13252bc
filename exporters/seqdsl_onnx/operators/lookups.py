"""Look-ups of labels whose results stand side by side, done as one."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdsl_onnx.graph import Node, Value, apply, integers

_FEWEST = 10  # Joining takes nine nodes.
_MOST_ENTRIES = 33 * 32  # Those of the widest one-hot table. Padding larger ones would cost more.
_MOST_JOINED, _MOST_TEXTS = 64, 128  # Each joined look-up stores a row number for all their texts.


class _Lookup(NamedTuple):
    encoder: Node
    table: NDArray[Any]


def joined_lookups(parts: Sequence[Value]) -> list[Value]:
    """Matrices that make the same row as `parts` do."""
    joined: list[Value] = []
    for _, neighbours in groupby(parts, lambda part: _small_lookup(part) is None):
        alike = list(neighbours)
        for start in range(0, len(alike), _MOST_JOINED):
            group = alike[start : start + _MOST_JOINED]
            lookups = [*filter(None, map(_small_lookup, group))]
            joined += [_as_one(lookups)] if len(lookups) >= _FEWEST else group
    return joined


def _small_lookup(part: Value) -> _Lookup | None:
    gather = part.made_by("Gather")
    encoder = gather and (indices := gather.inputs[1]) and indices.made_by("LabelEncoder")
    if not (gather and encoder) or (table := gather.source.array) is None:
        return None
    is_small = (
        table.size <= _MOST_ENTRIES and len(encoder.attributes["keys_strings"]) <= _MOST_TEXTS
    )
    return _Lookup(encoder, table) if is_small else None


def _as_one(lookups: Sequence[_Lookup]) -> Value:
    encoders, tables = zip(*lookups, strict=True)
    heights, widths = np.array([table.shape for table in tables]).T
    widest = int(widths.max())
    stacked = np.vstack([np.pad(x, [(0, 0), (0, widest - x.shape[1])]) for x in tables])
    padded = apply("Gather", stacked, _slots(encoders, np.cumsum(heights) - heights))
    rows = apply("Reshape", padded, integers(-1, len(tables) * widest))
    return apply("Gather", rows, np.flatnonzero(np.arange(widest) < widths[:, None]), axis=1)


def _slots(encoders: Sequence[Node], offsets: NDArray[Any]) -> Value:
    """`[N, encoders]`: what each would give, plus its offset. One encoder numbers all texts."""
    known = [each.attributes for each in encoders]
    texts = sorted({text for each in known for text in each["keys_strings"]})
    places = {text: place for place, text in enumerate(texts)}
    slots = np.array([np.full(len(texts) + 1, each["default_int64"]) for each in known])
    for row, each in zip(slots, known, strict=True):
        row[[places[text] for text in each["keys_strings"]]] = each["values_int64s"]
    numbered = apply(
        "LabelEncoder",
        apply("Concat", *(each.source for each in encoders), axis=0),
        domain=encoders[0].domain,
        keys_strings=texts,
        values_int64s=list(places.values()),
        default_int64=len(texts),
    )
    numbered = apply("Transpose", apply("Reshape", numbered, integers(len(known), -1)), perm=[1, 0])
    starts = np.arange(len(known), dtype=np.int64) * (len(texts) + 1)
    table = (slots + offsets[:, None]).astype(np.int32).ravel()
    return apply("Gather", table, apply("Add", numbered, starts))
