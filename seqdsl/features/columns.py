"""Fitting every feature column of a table on its training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqdsl.data import Category, Date, Number
from seqdsl.features.categories import MOST_LABELS, Counted, fit_category
from seqdsl.features.dates import fit_date, holds_dates
from seqdsl.features.inference import SAMPLE_ROWS, holds_numbers, useless_category, useless_number
from seqdsl.features.numbers import fit_number, with_options
from seqdsl.features.plan import Plan
from seqdsl.runtime.cells import Cells, Indices
from seqdsl.runtime.date_reading import read_dates
from seqdsl.runtime.label_reading import coded_labels
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.records import Records, listed
from seqdsl.runtime.schema import CategoryColumn, NumberColumn
from seqdsl.runtime.values import readings, shown_mark, spell

OVERFLOWING = f"having over {MOST_LABELS:,} labels"
_FINAL_REASONS = ("empty", "constant", OVERFLOWING)


class Fitted(NamedTuple):
    column: NumberColumn | CategoryColumn
    reason: str | None
    """Why nothing can be learnt from it."""


def fit_columns(records: Records, plan: Plan, rows: Indices, notes: list[str]) -> list[Fitted]:
    named = zip(records.names or (), records.columns, strict=True)
    features = {name: cells for name, cells in named if name not in plan.dropped | {*plan.targets}}
    columns = []
    for name, cells in features.items():
        treatment, missing = plan.treatments.get(name), plan.missing[name]
        is_number = isinstance(treatment, Number) or (
            not treatment and holds_numbers(cells, missing)
        )
        if isinstance(treatment, Date) or (
            not treatment and not is_number and holds_dates(cells, missing)
        ):
            values = read_dates(records, name, cells, missing)
            column = fit_date(name, values[rows], records.date_orders.get(name), missing)
            columns.append(Fitted(column, "constant" if column.low == column.high else None))
        elif is_number:
            values = read_numbers(records, name, cells, missing)
            number = treatment if isinstance(treatment, Number) else plan.numbers
            column = fit_number(name, kept_values := values[rows], number.scale, missing)
            column = with_options(column, number, kept_values)
            column = _with_spelling(column, records, cells, notes)
            leads = len(features) > 1 and cells is records.columns[0]
            columns.append(Fitted(column, useless_number(column, values, leads)))
        else:
            coded = coded_labels(records, name, cells)
            columns.append(fit_labels(name, Counted(coded.values, coded.counts(rows)), plan, notes))
    return columns


def fit_labels(name: str, counted: Counted, plan: Plan, notes: list[str]) -> Fitted:
    treatment = plan.treatments.get(name)
    dimensions = treatment.dimensions if isinstance(treatment, Category) else None
    column = fit_category(name, counted, dimensions, plan.missing[name], notes)
    return Fitted(column, useless_category(column, counted.values, sum(counted.counts)))


def kept_columns(
    columns: Sequence[Fitted], plan: Plan, notes: list[str]
) -> list[NumberColumn | CategoryColumn]:
    """The columns worth learning from. One that was given a treatment is always kept."""
    kept = []
    left_out: dict[str, list[str]] = {}
    for column, reason in columns:
        if reason and column.name not in plan.treatments:
            left_out.setdefault(reason, []).append(column.name)
            plan.left_out[column.name] = reason
            continue
        kept.append(column)
        if isinstance(column, NumberColumn) and column.percent:
            notes.append(f"column {column.name!r}: percentages are read as shares, so 12% is 0.12")
    for reason, names in left_out.items():
        keep = "" if reason in _FINAL_REASONS else "; a treatment in columns= keeps a column"
        notes.append(f"left out as {reason}: {listed(names)}{keep}")
    return kept


def _with_spelling(
    column: NumberColumn, records: Records, cells: Cells, notes: list[str]
) -> NumberColumn:
    """Remembers how training wrote the numbers, which settles a lone "1,234" when scoring."""
    if (plain := cells.floats(plain_text=True)) is not None:
        if infinite := np.count_nonzero(np.isinf(plain)):
            notes.append(f"column {column.name!r}: {infinite:,} infinite values count as missing")
        return replace(column, decimal=records.decimal)
    sample = cells.head(SAMPLE_ROWS).coded().values
    percent = any("%" in spell(value) for value in sample)
    decimal = shown_mark(map(readings, sample)) or records.decimal
    return replace(column, decimal=decimal, percent=percent)
