"""A file's rows as a graph's inputs: all of them in batches, or a random sample."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from seqdsl.errors import InputError
from seqdsl.insight.probe import row_count, take
from seqdsl.runtime.reader import Feeds, RecordReader
from seqdsl.runtime.schema import Target
from seqdsl.runtime.scores import Array
from seqdsl.runtime.truths import labelled, read_truths
from seqdsl.tables.array_files import array_truths, is_array_file, read_array_file, split_targets
from seqdsl.tables.scoring import FileScorer


class Sample(NamedTuple):
    feeds: Feeds
    truths: list[Array]
    """Empty for rows without targets."""

    def take(self, rows: Array) -> "Sample":
        return Sample(take(self.feeds, rows), [truth[rows] for truth in self.truths])

    def followed_by(self, other: "Sample") -> "Sample":
        return Sample(
            {name: np.concatenate([feed, other.feeds[name]]) for name, feed in self.feeds.items()},
            [np.concatenate(pair) for pair in zip(self.truths, other.truths, strict=True)],
        )


class FileSampler(FileScorer):
    def parts(self, targets: Sequence[Target] = ()) -> Iterator[Sample]:
        """With the truths of these targets, if the file has them."""
        schema, rows = self.predictor.schema, 0
        reader = RecordReader(schema)
        for inputs, outputs in self._inputs_and_outputs():
            feeds, truths = reader.read(inputs, self._tally), []
            rows += (count := row_count(feeds))
            if targets and outputs:
                truths = array_truths(outputs, targets, count, self.path.name)
            elif targets and not schema.arrays and self._has_targets(inputs):
                truths = read_truths(inputs, targets)
            yield Sample(feeds, truths)
        if not rows:
            raise InputError(f"{self.path.name} has no rows", "give a file with records")

    def sample(self, most: int, targets: Sequence[Target]) -> Sample:
        """Each row draws a lot and the lowest are kept, so memory does not grow with the file.
        Rows with targets come before all others."""
        rng, kept, lots = np.random.default_rng(0), None, np.empty(0)
        for part in self.parts(targets):
            unlabelled = ~labelled(part.truths) if part.truths else 1
            lots = np.concatenate([lots, rng.random(row_count(part.feeds)) + unlabelled])
            lowest = lots.argsort()[:most]
            kept, lots = (kept.followed_by(part) if kept else part).take(lowest), lots[lowest]
        assert kept is not None
        return kept.take(lots < 1) if lots[0] < 1 else Sample(kept.feeds, [])

    def _has_targets(self, records: Any) -> bool:
        return all(records.position(t.name) is not None for t in self.predictor.schema.targets)

    def _inputs_and_outputs(self) -> Iterator[tuple[Any, list[Any]]]:
        schema = self.predictor.schema
        if is_array_file(self.path):
            yield read_array_file(self.path, schema, self._notes)
            return
        for records in self._batches():
            yield split_targets(records, schema) if schema.arrays else (records, [])
