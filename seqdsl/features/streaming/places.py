"""Splits that need no other row: each has a place from 0 to 1, and a split is a stretch."""

import numpy as np

from seqdsl.features.draft import Draft, Order
from seqdsl.features.roles import read_keys
from seqdsl.features.streaming.sampling import Batch, hashed
from seqdsl.runtime.cells import Floats, Indices
from seqdsl.runtime.label_reading import coded_labels
from seqdsl.runtime.values import label_key


class Splitter:
    """As in memory, each split takes its share of what those before it left."""

    def __init__(self, sample: Draft, order: Order) -> None:
        self._plan, self._seed = sample.plan, order.seed
        self._shares, self._fold = sample.shares, order.fold
        keys = read_keys(sample.records, sample.plan, sample.rows) if sample.plan.order_by else None
        self._times = np.sort(keys.values[sample.rows]) if keys else None

    def split(self, batch: Batch, rows: Indices) -> dict[str, Indices]:
        places = self._places(batch, rows) / (1 - self._shares["test"])
        tested = places >= 1
        if self._fold:
            ordered = self._times is not None  # In time, a fold trains only on what came before.
            parts, number = self._fold.among + ordered, self._fold.number + ordered
            places *= parts
            tested = (number <= places) & (places < number + 1)
            places = places / number if ordered else (places - (places >= number)) / (parts - 1)
        others, cut = ~tested & (places < 1), 1 - self._shares["validation"]
        splits = {"train": others & (places < cut)}
        if self._shares["validation"]:
            splits["validation"] = others & (places >= cut)
        if self._shares["test"] or self._fold:
            splits["test"] = tested
        return {name: rows[chosen] for name, chosen in splits.items()}

    def _places(self, batch: Batch, rows: Indices) -> Floats:
        records = batch.records
        if name := self._plan.group_by:
            values, codes = coded_labels(records, name, records.select([name])[name])
            groups = (
                np.array([hashed(label_key(value).encode(), self._seed) for value in values])
                / 2**53
            )
            return np.take(groups, codes[rows])
        if self._times is not None and (keys := read_keys(records, self._plan, rows)):
            return self._times.searchsorted(keys.values[rows]) / (len(self._times) + 1)
        return batch.draws[rows]
