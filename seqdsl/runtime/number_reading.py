"""A column of raw values as numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from seqdsl.runtime.cells import Cells, Floats
from seqdsl.runtime.records import Records
from seqdsl.runtime.schema import DecimalMark, Label, NumberColumn
from seqdsl.runtime.values import TRUTH_WORDS, label_key, plain_number, readings, shown_mark, tidy


class _UnreadableError(Exception):
    """What is wrong with a value, and what to do."""


def missing_codes(missing: Iterable[Label]) -> list[float]:
    return [code for code in map(plain_number, missing) if code is not None]


def read_numbers(
    records: Records,
    name: str,
    cells: Cells,
    missing: Iterable[Label] = (),
    trained: NumberColumn | None = None,
) -> Floats:
    """The values as float64, with NaN for missing ones, which infinities count as."""
    points_may_group = (records.decimal or (trained and trained.decimal)) == ","
    numbers = cells.floats(plain_text=not points_may_group)
    if numbers is None:
        numbers = _read_text(records, name, cells, set(map(label_key, missing)), trained)
    unknown = np.isinf(numbers)
    for code in missing_codes(missing):
        unknown |= numbers == code
    return np.where(unknown, np.nan, numbers) if unknown.any() else numbers


def _read_text(
    records: Records, name: str, cells: Cells, missing: set[str], trained: NumberColumn | None
) -> Floats:
    coded = cells.coded()
    all_readings = [
        readings(None if missing and label_key(v) in missing else v) for v in coded.values
    ]
    mark = shown_mark(all_readings) or records.decimal
    numbers = np.empty(len(all_readings))
    for code, (value, found) in enumerate(zip(coded.values, all_readings, strict=True)):
        try:
            numbers[code] = _choose(value, found, mark, trained)
        except _UnreadableError as error:
            problem, help = error.args
            message = f"{tidy(value)[:60]!r} {problem}"
            raise records.error(message, help, name, coded.first_row(code)) from None
    return numbers[coded.codes]


def _choose(
    value: Any,
    found: dict[DecimalMark, float],
    mark: DecimalMark | None,
    trained: NumberColumn | None,
) -> float:
    largest = max(-trained.low, trained.high) if trained else np.inf
    if not found:
        if trained and (trained.low, trained.high) == (0, 1) and label_key(value) in TRUTH_WORDS:
            return TRUTH_WORDS[label_key(value)]
        help = f"mend it, or if it means missing, train with missing=[{tidy(value)[:60]!r}]"
        if any(character.isdigit() for character in tidy(value)):
            help = "write the number alone, with any unit in the header"
        raise _UnreadableError("is not a number", help)
    if trained and not trained.percent and largest > 1 and "%" in str(value):
        help = "write it as training did, without the sign"
        raise _UnreadableError("is a percentage, and training had plain numbers", help)
    first, *others = found.values()
    if not others or not abs(first - others[0]) > 0:
        return first
    if mark:
        return found[mark]
    if trained and trained.decimal and (largest >= 1000 or trained.decimal in value):
        return found[trained.decimal]
    if "." in value:
        return found["."]
    help = 'state the decimal mark: decimal="," or "." in the Table, or --decimal when scoring'
    raise _UnreadableError(f"could be {found['.']:g} or {found[',']:g}", help)
