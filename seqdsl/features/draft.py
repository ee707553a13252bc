"""A table's targets and plan, from the records at hand: all of its rows, or a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.data import Table
from seqdsl.errors import DeclarationError, Problem, raise_problems
from seqdsl.features.columns import Fitted, kept_columns
from seqdsl.features.numbers import Scaling
from seqdsl.features.plan import Plan
from seqdsl.features.rows import Split
from seqdsl.features.splits import Fold
from seqdsl.features.targets import TargetFitter, Task
from seqdsl.runtime.cells import Indices
from seqdsl.runtime.records import Records
from seqdsl.runtime.schema import CategoryColumn, NumberColumn, Scale, Schema, Target
from seqdsl.runtime.truths import labelled, read_truths


@dataclass(frozen=True)
class Order:
    """What a fit asks of its table."""

    tasks: Sequence[Task]
    seed: int
    validation_split: float = 0.0
    schema: Schema | None = None
    """That of an earlier fit, which is then kept."""
    sample_weight: Any = None
    fold: Fold | None = None


@dataclass
class Dataset:
    schema: Schema
    splits: dict[str, Split]
    notes: list[str]
    left_out: dict[str, str]
    """The columns that nothing can be learnt from, and why."""
    reading: Schema
    """The schema as this table spells its targets and its missing values."""


class Draft:
    def __init__(self, table: Table, records: Records, order: Order) -> None:
        self.table, self.records = table, records
        self.shares = {"test": table.test_split, "validation": order.validation_split}
        self.plan = plan = Plan(table, records, order.sample_weight)
        self._fitters = [
            TargetFitter(table, name, task, plan.treatments.get(name), plan.missing[name])
            for name, task in zip(plan.targets, order.tasks, strict=True)
            if name is not None
        ]
        self.targets = self._adapted(order.schema) if order.schema else self._described()
        raise_problems(plan.problems)
        self.truths = read_truths(records, self.targets)
        self.rows = labelled_rows(records, self.truths)

    def schema(
        self,
        columns: Sequence[Fitted],
        scalings: Sequence[Callable[[Scale], Scaling]],
        holds_out: bool,
        notes: list[str],
    ) -> Schema:
        """`scalings` fit each target's training values."""
        if not (kept := kept_columns(columns, self.plan, notes)):
            help = "; ".join(["keep a column besides the target", *notes])
            message = "no column is left to learn from"
            raise DeclarationError(Problem(message, help, self.table, "source"))
        dated = [c.name for c in kept if isinstance(c, NumberColumn) and c.date]
        if dated and holds_out and not (self.plan.order_by or self.plan.group_by):
            notes.append(f"splits are shuffled; to test on later rows, add order_by={dated[0]!r}")
        return self.assembled(
            kept, [*map(TargetFitter.scaled, self._fitters, self.targets, scalings)]
        )

    def dataset(self, schema: Schema, splits: dict[str, Split], notes: list[str]) -> Dataset:
        reading = replace(self.reading(schema), targets=tuple(self.targets))
        return Dataset(schema, splits, notes, self.plan.left_out, reading)

    def assembled(
        self, columns: Sequence[NumberColumn | CategoryColumn], targets: Sequence[Target]
    ) -> Schema:
        return Schema(
            numbers=tuple(column for column in columns if isinstance(column, NumberColumn)),
            categories=tuple(column for column in columns if isinstance(column, CategoryColumn)),
            targets=tuple(targets),
            layout=tuple(self.records.names or ()),
            weighs_columns=self.table.weigh_columns,
        )

    def reading(self, earlier: Schema) -> Schema:
        """An earlier fit's schema, with this table's spellings of missing too."""

        def extended(columns: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(replace(c, missing=c.missing + self.plan.missing[c.name]) for c in columns)

        return replace(
            earlier, numbers=extended(earlier.numbers), categories=extended(earlier.categories)
        )

    def _described(self) -> list[Target]:
        targets = []
        for fitter in self._fitters:
            try:
                cells = self.records.select([fitter.name])[fitter.name]
                targets.append(fitter.describe(self.records, cells))
            except DeclarationError as error:
                self.plan.problems += error.problems
        return targets

    def _adapted(self, schema: Schema) -> list[Target]:
        """The fitted targets, as this table names and spells them."""
        return [
            replace(
                target,
                name=fitter.name,
                renames=target.renames + fitter.unfitted.renames,
                missing=target.missing + fitter.unfitted.missing,
            )
            for target, fitter in zip(schema.targets, self._fitters, strict=False)
        ]


def labelled_rows(records: Records, truths: list[NDArray[Any]]) -> Indices:
    if not len(rows := np.flatnonzero(labelled(truths))):
        raise records.error("no row has a target", "give labelled rows")
    return rows


def notes_on_unlabelled(origin: str | None, count: int) -> list[str]:
    return [f"{origin or 'the table'}: left out {count:,} rows without a target"] if count else []
