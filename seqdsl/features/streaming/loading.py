"""From a table's shards to its fitted preprocessing and its splits, a batch at a time."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from seqdsl.errors import InputError
from seqdsl.features.draft import Dataset, Draft, Order, notes_on_unlabelled
from seqdsl.features.naming import Files
from seqdsl.features.roles import read_row_weights, weights_for
from seqdsl.features.rows import Split, Stream
from seqdsl.features.streaming.fitting import Fitting
from seqdsl.features.streaming.packing import Packer
from seqdsl.features.streaming.places import Splitter
from seqdsl.features.streaming.sampling import Batch, Look, draw_batches, look_at
from seqdsl.features.streaming.spill import Spill
from seqdsl.runtime.truths import labelled, read_truths


def stream_table(files: Files, order: Order) -> Dataset:
    notes: list[str] = []
    look = look_at(files, order, notes)
    draft = Draft(files.table, look.sample.records, order)
    splitter = Splitter(draft, order)
    sampled = splitter.split(look.sample, draft.rows)
    _refuse_empty(files, {"train": sampled["train"]})
    fitting = Fitting(draft, look.head, sampled["train"], order.schema)
    packer = Packer(fitting.rough, order.sample_weight is not None, bool(order.schema))
    spills = {name: Spill(packer.record, order.seed) for name in sampled}
    unlabelled = 0
    for batch, given_weights in _named_batches(files, order, look):
        records = batch.records
        truths = read_truths(records, draft.targets)
        rows = np.flatnonzero(labelled(truths))
        unlabelled += len(records) - len(rows)
        splits, numbers = splitter.split(batch, rows), packer.numbers(records)
        fitting.count(numbers, truths, splits["train"])
        weights = read_row_weights(records, draft.plan, given_weights, rows)
        packed = packer.pack(
            numbers=list(numbers.values()),
            truths=truths,
            codes=packer.codes(records, splits["train"], draft.plan.treatments),
            weight=[] if weights is None else [weights],
        )
        for name, own in splits.items():
            spills[name].add(packed.take(own))
    for spill in spills.values():
        spill.flush()
    _refuse_empty(files, spills)
    notes += notes_on_unlabelled(files.origin, unlabelled)
    notes.append(f"{files.origin}: {look.rows:,} rows are streamed from disk")
    schema = order.schema or fitting.finish(packer.labels, len(spills) > 1, notes)
    unpack, streams = packer.unpacker(schema), dict[str, Split]()
    for name, spill in spills.items():
        spill.unpack, streams[name] = unpack, Stream([spill], spill.buffer_rows)
    return draft.dataset(schema, streams, notes)


def _named_batches(files: Files, order: Order, look: Look) -> Iterator[tuple[Batch, Any]]:
    """Each is named and read as the sample was, and comes with its part of `sample_weight`."""
    sample, weights, start = look.sample.records, order.sample_weight, 0
    is_array = weights is not None and not isinstance(weights, str | int)
    weights = weights_for(weights, look.rows) if is_array else weights
    for raw, draws in draw_batches(files.shards, files.hints(order.schema, []), order.seed):
        records = replace(
            raw,
            names=sample.names,
            columns=[
                raw.columns[at] if at < len(raw.columns) else raw.gaps() for at in look.positions
            ],
            decimal=raw.decimal or sample.decimal,
            date_orders=sample.date_orders,
        )
        yield Batch(records, draws), weights[start : start + len(raw)] if is_array else weights
        start += len(raw)


def _refuse_empty(files: Files, splits: Mapping[str, Sized]) -> None:
    for name, rows in splits.items():
        if not len(rows):
            message = (
                f"{files.origin} has too few rows or keys to stream: none is left for {name!r}"
            )
            raise InputError(message, "change the shares, or pass stream=False")
