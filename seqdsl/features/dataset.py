"""A Table as the rows that training needs. Imports neither torch, onnx, onnxruntime nor pandas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.data import Table
from seqdsl.errors import DeclarationError, Problem, raise_problems
from seqdsl.features.columns import fit_columns
from seqdsl.features.plan import Plan, named_columns
from seqdsl.features.roles import read_keys, read_row_weights
from seqdsl.features.splits import Fold, split_rows
from seqdsl.features.targets import TargetFitter, Task
from seqdsl.runtime.cells import Indices
from seqdsl.runtime.reader import Feeds, RecordReader, Tally
from seqdsl.runtime.records import Records, as_records, column_names, listed, positional_name
from seqdsl.runtime.schema import CategoryColumn, NumberColumn, Schema, Target
from seqdsl.runtime.truths import labelled, read_truths
from seqdsl.tables.headers import Hints
from seqdsl.tables.reading import read_table
from seqdsl.tables.sources import locate


@dataclass
class Rows:
    feeds: Feeds
    """The raw inputs of the exported file."""
    truths: list[NDArray[Any]] = field(default_factory=list)
    """For each target, class indices or numbers in its own units."""
    weights: NDArray[np.float32] | None = None
    """How much each row counts in the loss."""

    def __len__(self) -> int:
        return len(next(iter(self.feeds.values())))

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        feeds = {name: np.concatenate([p.feeds[name] for p in parts]) for name in parts[0].feeds}
        truths = [np.concatenate(each) for each in zip(*(p.truths for p in parts), strict=True)]
        if all(part.weights is None for part in parts):
            return Rows(feeds, truths)
        weights = [np.ones(len(p), np.float32) if p.weights is None else p.weights for p in parts]
        return Rows(feeds, truths, np.concatenate(weights))

    def take(self, rows: Indices | slice) -> "Rows":
        feeds = {name: feed[rows] for name, feed in self.feeds.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Rows(feeds, [truth[rows] for truth in self.truths], weights)


@dataclass
class Dataset:
    schema: Schema
    splits: dict[str, Rows]
    notes: list[str]
    left_out: dict[str, str]
    """The columns that nothing can be learnt from, and why."""


def load_table(
    table: Table,
    tasks: Sequence[Task],
    *,
    seed: int,
    validation_split: float = 0.0,
    schema: Schema | None = None,
    sample_weight: Any = None,
    fold: Fold | None = None,
) -> Dataset:
    """Reads and splits a table, and fits its preprocessing unless an earlier `schema` is given."""
    notes: list[str] = []
    records = read_named(table, schema, notes)
    plan = Plan(table, records, sample_weight)
    fitters = [
        TargetFitter(table, name, task, plan.treatments.get(name), plan.missing[name])
        for name, task in zip(plan.targets, tasks, strict=True)
        if name is not None
    ]
    targets = _adapted_targets(schema, fitters) if schema else _describe(records, fitters, plan)
    raise_problems(plan.problems)

    truths = read_truths(records, targets)
    rows = _labelled_rows(records, truths, notes)
    strata = next((t for t in truths if t.dtype.kind == "i"), np.zeros(len(records), np.int64))
    shares = {"test": table.test_split, "validation": validation_split}
    keys = read_keys(records, plan, rows)
    splits = split_rows(rows, strata, shares, seed, keys, fold)

    if schema is None:
        notes += _notes_on_lone_classes(targets, truths, rows)
        train = splits["train"]
        columns = fit_columns(records, plan, train, notes)
        if not columns:
            help = "; ".join(["keep a column besides the target", *notes])
            raise DeclarationError(
                Problem("no column is left to learn from", help, table, "source")
            )
        dated = [c.name for c in columns if isinstance(c, NumberColumn) and c.date]
        if dated and len(splits) > 1 and not keys:
            notes.append(f"splits are shuffled; to test on later rows, add order_by={dated[0]!r}")
        reading = schema = Schema(
            numbers=tuple(column for column in columns if isinstance(column, NumberColumn)),
            categories=tuple(column for column in columns if isinstance(column, CategoryColumn)),
            targets=tuple(map(TargetFitter.scaled, fitters, targets, [t[train] for t in truths])),
            layout=tuple(records.names or ()),
        )
    else:
        reading = _with_missing(schema, plan)
    reader = RecordReader(reading)
    every_row = Rows(
        reader.read(records), truths, read_row_weights(records, plan, sample_weight, rows)
    )
    dataset = Dataset(
        schema, {name: every_row.take(rows) for name, rows in splits.items()}, notes, plan.left_out
    )
    if table.test is not None and not fold:
        dataset.splits["test"] = _read_test(table, reader, targets, notes)
    return dataset


def read_named(table: Table, schema: Schema | None, notes: list[str]) -> Records:
    known = (*named_columns(table), *(schema.layout if schema else ()))
    return _named(table, _read(table, "source", known, notes), schema, notes)


def _read(table: Table, location: str, known: Sequence[str], notes: list[str]) -> Records:
    source = getattr(table, location)
    if source is None or isinstance(source, str):
        records = read_table(locate(table, location), Hints(known, table.decimal, notes.append))
    else:
        records = replace(as_records(source), decimal=table.decimal, date_orders={})
    if records.decimal == "," and not table.decimal:
        notes.append(f"{records.origin}: numbers are read with a decimal comma")
    if not len(records):
        message = f"{records.origin or 'the table'} has no rows"
        raise DeclarationError(Problem(message, "give a table with data", table, location))
    return records


def _named(table: Table, records: Records, schema: Schema | None, notes: list[str]) -> Records:
    """With a name for each column, and without the empty ones that stray separators leave."""
    if schema and not table.names:
        return records.named_for(schema)
    columns = list(records.columns)
    if records.names is None:
        while len(columns) > len(table.names or "_") and columns[-1].is_empty():
            columns.pop()
        names = [positional_name(position) for position in range(len(columns))]
        if records.origin and not table.names:
            notes.append(f"{records.origin} has no header; its columns are column_0 to {names[-1]}")
    else:
        named = dict(zip(records.names, columns, strict=False))
        names = [
            n for n, cells in named.items() if not (n.startswith("Unnamed: ") and cells.is_empty())
        ]
        columns = [named[name] for name in names]
    if table.names:
        if len(table.names) != len(columns):
            message = f"there are {len(table.names)} names for {len(columns)} columns"
            raise DeclarationError(Problem(message, "give one for each", table, "names"))
        # A header that has the same names knows their order best.
        names = names if set(names) == set(table.names) else column_names(table.names)
    return replace(records, names=names, columns=columns)


def _describe(records: Records, fitters: list[TargetFitter], plan: Plan) -> list[Target]:
    targets = []
    for fitter in fitters:
        try:
            targets.append(fitter.describe(records, records.select([fitter.name])[fitter.name]))
        except DeclarationError as error:
            plan.problems += error.problems
    return targets


def _adapted_targets(schema: Schema, fitters: list[TargetFitter]) -> list[Target]:
    """The fitted targets, as this table names and spells them."""
    return [
        replace(
            target,
            name=fitter.name,
            renames=target.renames + fitter.unfitted.renames,
            missing=target.missing + fitter.unfitted.missing,
        )
        for target, fitter in zip(schema.targets, fitters, strict=False)
    ]


def _with_missing(schema: Schema, plan: Plan) -> Schema:
    def extended(columns: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(replace(c, missing=c.missing + plan.missing[c.name]) for c in columns)

    return replace(schema, numbers=extended(schema.numbers), categories=extended(schema.categories))


def _labelled_rows(records: Records, truths: list[NDArray[Any]], notes: list[str]) -> Indices:
    rows = np.flatnonzero(labelled(truths))
    if not len(rows):
        raise records.error("no row has a target", "give labelled rows")
    if unlabelled := len(records) - len(rows):
        notes.append(
            f"{records.origin or 'the table'}: left out {unlabelled:,} rows without a target"
        )
    return rows


def _notes_on_lone_classes(
    targets: list[Target], truths: list[NDArray[Any]], rows: Indices
) -> Iterator[str]:
    """A class with a single row is often a typing mistake."""
    for target, truth in zip(targets, truths, strict=True):
        sizes = np.bincount(truth[rows]) if target.classes else np.empty(0)
        if lone := [target.classes[index] for index in np.flatnonzero(sizes == 1)]:
            yield f"classes of {target.name!r} with one row: {listed(lone)}; labels= renames them"


def _read_test(table: Table, reader: RecordReader, targets: list[Target], notes: list[str]) -> Rows:
    records = _read(table, "test", reader.schema.layout, notes).named_for(reader.schema)
    truths = read_truths(records, targets)
    tally = Tally()
    rows = Rows(reader.read(records, tally), truths).take(_labelled_rows(records, truths, notes))
    notes += (f"test rows: {note}" for note in tally.notes())
    return rows
