"""Preprocessing for a streamed table: roughed out on its sample, then set right by a census."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.columns import OVERFLOWING, Fitted, fit_columns, fit_labels
from seqdsl.features.draft import Draft
from seqdsl.features.inference import ROW_NUMBER, counts_rows
from seqdsl.features.streaming.census import LabelCensus, NumberCensus
from seqdsl.runtime.cells import Floats, Indices
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.reader import RecordReader
from seqdsl.runtime.records import Records
from seqdsl.runtime.schema import CategoryColumn, NumberColumn, Schema

_DISTINCT_LIKE_AN_ID = 0.99


class Fitting:
    def __init__(self, draft: Draft, head: Records, train: Indices, earlier: Schema | None) -> None:
        """With an `earlier` schema there is nothing to fit."""
        self._draft, self._head = draft, head
        self._numbers: dict[str, NumberCensus] = {}
        self._targets: dict[int, NumberCensus] = {}
        if earlier:
            self.rough = draft.reading(earlier)
            return
        sampled = fit_columns(draft.records, draft.plan, train, [])
        self._columns = [self._judged(fitted, len(train)) for fitted in sampled]
        counted = [column for column, reason in self._columns if not reason]
        self.rough = draft.assembled(counted, draft.targets)
        """The columns to read, which the census may still leave out."""
        reader, cells = RecordReader(self.rough), draft.records.select(self.rough.features)
        for column in self.rough.numbers:
            values = reader.numbers(draft.records, column, cells[column.name])
            self._numbers[column.name] = NumberCensus(values[train])
        for n, (target, truth) in enumerate(zip(draft.targets, draft.truths, strict=True)):
            self._targets[n] = NumberCensus(np.empty(0) if target.classes else truth[train])

    def count(
        self, numbers: Mapping[str, Floats], truths: Sequence[NDArray[Any]], train: Indices
    ) -> None:
        for name, census in self._numbers.items():
            census.add(numbers[name][train])
        for n, census in self._targets.items():
            if not self._draft.targets[n].classes:
                census.add(truths[n][train])

    def finish(
        self, labels: Mapping[str, LabelCensus], holds_out: bool, notes: list[str]
    ) -> Schema:
        columns = [
            fitted if fitted.reason else self._corrected(fitted.column, labels, notes)
            for fitted in self._columns
        ]
        scalings = [census.scaling for census in self._targets.values()]
        return self._draft.schema(columns, scalings, holds_out, notes)

    def _judged(self, fitted: Fitted, rows: int) -> Fitted:
        """Only the verdicts that a sample can be sure of, and one that takes rows in order."""
        column, reason = fitted
        if column.name in self._draft.plan.treatments or reason == "constant":
            return Fitted(column, None)
        if isinstance(column, CategoryColumn):
            is_sure = column.rare_count >= _DISTINCT_LIKE_AN_ID * (rows - column.missing_count)
            return Fitted(column, reason if is_sure or reason == "empty" else None)
        if reason or column.date or column.name not in (self._head.names or ()):
            return fitted
        head, cells = self._head, self._head.select([column.name])[column.name]
        values = read_numbers(head, column.name, cells, column.missing, column)
        leads = cells is head.columns[0] and len(self._draft.records.columns) > 2
        return Fitted(column, ROW_NUMBER if leads and counts_rows(values) else None)

    def _corrected(
        self,
        column: NumberColumn | CategoryColumn,
        labels: Mapping[str, LabelCensus],
        notes: list[str],
    ) -> Fitted:
        if isinstance(column, NumberColumn):
            column = self._numbers[column.name].corrected(column)
            return Fitted(column, "constant" if column.low == column.high else None)
        if labels[column.name].overflows:
            return Fitted(column, OVERFLOWING)
        return fit_labels(column.name, labels[column.name].counted(), self._draft.plan, notes)
