"""A Table as the rows that training needs. Imports neither torch, onnx, onnxruntime nor pandas."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from seqdsl.data import Table
from seqdsl.errors import DeclarationError, Problem
from seqdsl.features.columns import fit_columns
from seqdsl.features.draft import Dataset, Draft, Order, labelled_rows, notes_on_unlabelled
from seqdsl.features.naming import Files, files_of, read_named
from seqdsl.features.numbers import fit_scaling
from seqdsl.features.roles import read_keys, read_row_weights
from seqdsl.features.rows import Rows, Split
from seqdsl.features.splits import split_rows
from seqdsl.features.streaming.loading import stream_table
from seqdsl.features.streaming.sampling import look_at
from seqdsl.runtime.reader import RecordReader, Tally
from seqdsl.runtime.records import Records, listed
from seqdsl.runtime.truths import read_truths
from seqdsl.tables.reading import release_memory


def load_table(table: Table, order: Order) -> Dataset:
    """Reads and splits a table, and fits its preprocessing unless the order has an earlier one."""
    files = files_of(table)
    tests = None if table.test is None else files_of(table, "test")
    if files and tests:
        _refuse_overlap(files, tests)
    dataset = (
        stream_table(files, order) if files and files.streams() else _hold(table, files, order)
    )
    if table.test is not None and not order.fold:
        dataset.splits["test"] = _load_test(table, tests, dataset, order)
    if files:
        release_memory()
    return dataset


def glimpse(table: Table) -> Records:
    """The table's records or, if it is too large to hold, a sample of them."""
    if (files := files_of(table)) and files.streams():
        return look_at(files, Order((), 0), []).sample.records
    return read_named(table, files, None, [])


def _refuse_overlap(files: Files, tests: Files) -> None:
    """A folder easily holds the test file too."""
    tested = {shard.path.resolve() for shard in tests.shards}
    if both := [x.name for x in files.shards if x.name and x.path.resolve() in tested]:
        message = f"{listed(both, 3)} would be both trained and tested on"
        help = "give a pattern that leaves it out"
        raise DeclarationError(Problem(message, help, files.table, "source"))


def _hold(table: Table, files: Files | None, order: Order) -> Dataset:
    notes: list[str] = []
    draft = Draft(table, records := read_named(table, files, order.schema, notes), order)
    truths, rows, plan = draft.truths, draft.rows, draft.plan
    notes += notes_on_unlabelled(records.origin, len(records) - len(rows))
    strata = next((t for t in truths if t.dtype.kind == "i"), np.zeros(len(records), np.int64))
    keys = read_keys(records, plan, rows)
    splits = split_rows(rows, strata, draft.shares, order.seed, keys, order.fold)
    if (schema := order.schema) is None:
        notes += _notes_on_lone_classes(draft)
        columns = fit_columns(records, plan, splits["train"], notes)
        scalings = [partial(fit_scaling, truth[splits["train"]]) for truth in truths]
        schema = draft.schema(columns, scalings, len(splits) > 1, notes)
    feeds = RecordReader(draft.reading(schema) if order.schema else schema).read(records)
    every_row = Rows(feeds, truths, read_row_weights(records, plan, order.sample_weight, rows))
    return draft.dataset(schema, {name: every_row.take(x) for name, x in splits.items()}, notes)


def _notes_on_lone_classes(draft: Draft) -> Iterator[str]:
    """A class with a single row is often a typing mistake."""
    for target, truth in zip(draft.targets, draft.truths, strict=True):
        sizes = np.bincount(truth[draft.rows]) if target.classes else np.empty(0)
        if lone := [target.classes[index] for index in np.flatnonzero(sizes == 1)]:
            yield f"classes of {target.name!r} with one row: {listed(lone)}; labels= renames them"


def _load_test(table: Table, files: Files | None, dataset: Dataset, order: Order) -> Split:
    """It needs only the columns that the model reads, and the targets."""
    targets, notes = dataset.reading.targets, dataset.notes
    schema = replace(dataset.reading, targets=dataset.schema.targets)
    if files and files.streams():
        bare = Table(table.test, [target.name for target in targets], decimal=table.decimal)
        known = Order(order.tasks, order.seed, schema=dataset.reading)
        streamed = stream_table(files._replace(table=bare), known)
        notes += streamed.notes
        return streamed.splits["train"]
    records = read_named(table, files, schema, notes, "test")
    truths, tally = read_truths(records, targets), Tally()
    rows = Rows(RecordReader(schema).read(records, tally), truths)
    rows = rows.take(labelled_rows(records, truths))
    notes += notes_on_unlabelled(records.origin, len(records) - len(rows))
    notes += (f"test rows: {note}" for note in tally.notes())
    return rows
