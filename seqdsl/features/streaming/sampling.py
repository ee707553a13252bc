"""The first look at a streamed table: a random sample of its rows, with every class in it."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from seqdsl.errors import raise_problems
from seqdsl.features.draft import Order
from seqdsl.features.naming import Files, named
from seqdsl.features.plan import Plan
from seqdsl.features.targets import MOST_CLASSES
from seqdsl.runtime.cells import Cells, Floats
from seqdsl.runtime.records import Records
from seqdsl.runtime.values import spell
from seqdsl.tables.aligning import read_shards
from seqdsl.tables.headers import Hints
from seqdsl.tables.joining import Excerpt, joined
from seqdsl.tables.overlap import ahead
from seqdsl.tables.shards import Shard

SAMPLE_VALUES = 2**22
_HEAD = 4096
_FEWEST_ROWS, _MOST_ROWS = 1000, 2**18


class Batch(NamedTuple):
    records: Records
    draws: Floats
    """From 0 to 1 for each row, by the seed, its shard's first bytes and its number there."""


class Look(NamedTuple):
    sample: Batch
    head: Records
    """The first rows, in order."""
    rows: int
    positions: list[int]
    """Where the sample's columns stand among those of the files."""


def look_at(files: Files, order: Order, notes: list[str]) -> Look:
    table, schema = files.table, order.schema
    batches = draw_batches(files.shards, files.hints(schema, notes), order.seed)
    first = next(batches)
    head = named(table, first.records, schema, [], files.location)
    plan = Plan(table, head, order.sample_weight)
    if None in plan.targets:  # Other columns may yet turn up, in JSON.
        raise_problems(plan.problems)
    tasks = zip(plan.targets, order.tasks, strict=False)
    classes = head.select([name for name, task in tasks if name and task == "classes"])
    sampler = Sampler(len(first.records.columns), _positions(classes.values(), first.records))
    for batch in chain([first], batches):
        sampler.add(batch)
    raw, draws = sampler.sample(files.origin)
    sample = named(table, raw, schema, notes, files.location)
    return Look(Batch(sample, draws), head, sampler.rows_seen, _positions(sample.columns, raw))


def draw_batches(shards: Sequence[Shard], hints: Hints, seed: int) -> Iterator[Batch]:
    def batches() -> Iterator[Batch]:
        current = None
        for shard, records in read_shards(shards, hints):
            if shard is not current:
                with shard.path.open("rb") as file:  # Unlike its path, these survive a move.
                    current, rng = shard, np.random.default_rng(hashed(file.read(_HEAD), seed))
            yield Batch(records, rng.random(len(records)))

    return ahead(batches())


def hashed(content: bytes, seed: int) -> int:
    """53 bits, which a float holds exactly."""
    digest = hashlib.blake2b(b"%d " % seed + content, digest_size=8).digest()
    return int.from_bytes(digest) >> 11


class Sampler:
    """Each row draws a lot and the lowest are kept, so memory does not grow with the table."""

    def __init__(self, width: int, class_columns: Sequence[int]) -> None:
        self.rows_seen = 0
        self._size = min(max(SAMPLE_VALUES // width, _FEWEST_ROWS), _MOST_ROWS)
        self._classes: dict[int, set[str]] = {position: set() for position in class_columns}
        self._rng, self._bar = np.random.default_rng(0), 1.0
        self._kept: list[tuple[Excerpt, Floats, Floats]] = []
        self._count = 0

    def add(self, batch: Batch) -> None:
        lots = self._rng.random(len(batch.records))
        for position, seen in self._classes.items():
            lots[_new_classes(batch.records.columns[position], seen)] = -1
        self.rows_seen += len(lots)
        self._keep(Excerpt.whole(batch.records), batch.draws, lots)
        if self._count > 2 * self._size:
            self._thin()

    def sample(self, origin: str) -> Batch:
        if self._count > self._size:
            self._thin()
        excerpts, draws, _ = zip(*self._kept, strict=True)
        return Batch(joined(excerpts, origin), np.concatenate(draws))

    def _keep(self, excerpt: Excerpt, draws: Floats, lots: Floats) -> None:
        if len(rows := np.flatnonzero(lots < self._bar)):
            self._kept.append((excerpt.take(rows), draws[rows], lots[rows]))
            self._count += len(rows)

    def _thin(self) -> None:
        lots = np.concatenate([lots[lots >= 0] for _, _, lots in self._kept])
        if len(lots) > self._size:
            self._bar = np.partition(lots, self._size)[self._size]
        kept, self._kept, self._count = self._kept, [], 0
        for each in kept:
            self._keep(*each)


def _positions(columns: Iterable[Cells], records: Records) -> list[int]:
    position_of = {id(cells): position for position, cells in enumerate(records.columns)}
    return [position_of[id(cells)] for cells in columns]


def _new_classes(cells: Cells, seen: set[str]) -> list[int]:
    """A row of each. Past the limit, enough are known for the target to be refused."""
    if len(seen) > MOST_CLASSES:
        return []
    values, codes = cells.coded()
    new = [code for code, text in enumerate(map(spell, values)) if text not in seen]
    seen.update(spell(values[code]) for code in new)
    return list(np.unique(codes, return_index=True)[1][new[: MOST_CLASSES + 1]]) if new else []
