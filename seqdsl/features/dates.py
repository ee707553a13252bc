"""Fitting a date column: a trend, and the calendar's cycles that its training rows cover."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from seqdsl.features.inference import SAMPLE_ROWS
from seqdsl.features.numbers import fit_number
from seqdsl.runtime.cells import Cells, Floats
from seqdsl.runtime.dates import written_moments
from seqdsl.runtime.schema import Label, NumberColumn
from seqdsl.runtime.values import MISSING_NUMBERS, label_key

_DAY = 86_400.0
# Each period with its harmonics: three tell every weekday from every other.
_CYCLES = {_DAY: (1, 2, 3), 7 * _DAY: (1, 2, 3), 365.2425 * _DAY: (1, 2)}


def holds_dates(cells: Cells, missing: Sequence[Label]) -> bool:
    """True also with a few stray words, which reading then points out."""
    absent = MISSING_NUMBERS | set(map(label_key, missing))
    values = [v for v in cells.head(SAMPLE_ROWS).coded().values[:200] if label_key(v) not in absent]
    dates = sum(
        isinstance(value, date | np.datetime64) or bool(written_moments(label_key(value)))
        for value in values
    )
    return dates > 0.8 * len(values)


def fit_date(
    name: str, seconds: Floats, day_first: bool | None, missing: Sequence[Label]
) -> NumberColumn:
    trend = fit_number(name, seconds, "standard", missing)
    known = seconds[~np.isnan(seconds)]
    cycles = [
        period / harmonic
        for period, harmonics in _CYCLES.items()
        # A cycle that training does not go round, or always meets at one place, teaches nothing.
        if trend.high - trend.low >= 0.9 * period and np.ptp(known % period) > 3600
        for harmonic in harmonics
    ]
    return replace(trend, date=True, day_first=day_first, cycles=tuple(cycles))
