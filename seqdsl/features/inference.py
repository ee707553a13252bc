"""Whether a column holds numbers or labels, and whether a network can learn from it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqdsl.runtime.cells import Cells, Floats
from seqdsl.runtime.label_reading import any_padded
from seqdsl.runtime.schema import CategoryColumn, Label, NumberColumn
from seqdsl.runtime.values import MISSING_NUMBERS, label_key, plain_number, readings, tidy

SAMPLE_ROWS = 2000
ROW_NUMBER = "a row number"
_MOST_NUMBERS_AMONG_LABELS = 12  # As in "1", "2", "3+".
_FEWEST_ROWS_TO_JUDGE = 20
_ROW_NAME = r"(?i:index|row[ _.]?(number|names?|no)?|unnamed: 0|__index_level_0__)"
_IDENTIFIER_NAME = re.compile(rf"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*)|{_ROW_NAME}|.*[a-z]I[dD]")
_MEASURE = re.compile(r"-?[\d.,]+ ?[^\d ]{1,6}")


def holds_numbers(cells: Cells, missing: tuple[Label, ...]) -> bool:
    """True also with a few stray words, which reading then points out."""
    if cells.floats(plain_text=False) is not None:
        return not all(isinstance(v, bool | np.bool_) for v in _filled(cells.head(SAMPLE_ROWS)))
    sample = cells.head(SAMPLE_ROWS).coded().values
    if any_padded(sample) or (len(sample) > 100 and not any(map(plain_number, sample))):
        return False
    if cells.floats(plain_text=True) is not None:
        return True
    coded = cells.coded()
    declared = set(map(label_key, missing))
    numbers, words = [], []
    for value, count in zip(coded.values, coded.counts(), strict=True):
        if declared and label_key(value) in declared:
            continue
        if isinstance(value, bool | np.bool_) or not readings(value):
            words.append(count)
        elif plain_number(value) is not None:
            numbers.append(count)
    if not words:
        return bool(numbers)
    mostly = sum(numbers) > sum(words) * (1 if len(words) <= 3 else 9)
    return mostly and (len(numbers) > _MOST_NUMBERS_AMONG_LABELS or sum(words) == 1 < len(numbers))


def useless_number(column: NumberColumn, values: Floats, leads: bool) -> str | None:
    """Why to leave the column out. `leads` says that it is the first of several."""
    if column.low == column.high:
        return "empty" if np.isnan(values).all() else "constant"
    if _IDENTIFIER_NAME.fullmatch(column.name):
        known = values[~np.isnan(values)]
        whole = bool((known == np.round(known)).all())
        if whole and len(np.unique(known)) == len(known):
            return "an identifier"
    restarts = bool(re.fullmatch(_ROW_NAME, column.name))
    return ROW_NUMBER if (leads or restarts) and counts_rows(values, restarts) else None


def counts_rows(values: Floats, restarts: bool = False) -> bool:
    """With `restarts`, it may count from the start again, as in each of a table's shards."""
    steps = np.diff(values) == 1
    counts = (
        (steps | (values[1:] == values[0])).all() and steps.mean() > 0.9
        if restarts
        else steps.all()
    )
    return len(values) >= _FEWEST_ROWS_TO_JUDGE and values[0] in (0, 1) and bool(counts)


def useless_category(column: CategoryColumn, values: Sequence[Any], rows: int) -> str | None:
    distinct = len(column.labels) + column.rare_count
    filled = rows - column.missing_count
    if not filled:
        return "empty"
    if distinct == 1 and not column.missing_count:
        return "constant"
    texts = [text for text in map(tidy, values[:100]) if label_key(text) not in MISSING_NUMBERS]
    mostly_distinct = distinct >= _FEWEST_ROWS_TO_JUDGE and distinct > filled * 0.6
    if mostly_distinct or not (column.labels or column.missing_count):
        measured = all(map(_MEASURE.fullmatch, texts))
        return "text (move the unit to the header)" if measured else "an identifier or free text"
    return None


def _filled(cells: Cells) -> list[object]:
    return [value for value in cells.coded().values if tidy(value)] or [0]
