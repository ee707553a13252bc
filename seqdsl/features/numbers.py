"""Fitting a number column: what fills its gaps, and how it is scaled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdsl.runtime.cells import Floats
from seqdsl.runtime.schema import Label, NumberColumn, Scale

_QUARTILES_PER_DEVIATION = 1.349  # Of a normal distribution.


class Scaling(NamedTuple):
    center: float = 0.0
    spread: float = 1.0
    log_offset: float | None = None


def fit_scaling(known: Floats, scale: Scale) -> Scaling:
    if scale == "none":
        return Scaling()
    log_offset = None
    if scale == "log":
        log_offset = 0.0 if known.min() > 0 else 1 - float(known.min())
        known = np.log(np.maximum(known + log_offset, np.finfo(float).tiny))
    # Dividing by a power of two is exact, and keeps the squares of huge values finite.
    unit = 2.0 ** (np.frexp(np.abs(known).max())[1] - 1)
    known = known / unit
    center, spread = known.mean(), known.std() if known.min() < known.max() else 0.0
    if scale == "robust":
        lower, center, upper = np.quantile(known, [0.25, 0.5, 0.75])
        spread = upper - lower or spread * _QUARTILES_PER_DEVIATION
    return Scaling(float(center * unit), float(spread * unit) or 1.0, log_offset)


def fit_number(name: str, values: Floats, scale: Scale, missing: Sequence[Label]) -> NumberColumn:
    known = values[~np.isnan(values)]
    missing_count = len(values) - len(known)
    if not len(known):
        known = np.zeros(1)
    return NumberColumn(
        name,
        scale,
        float(np.median(known / 2) * 2),
        *fit_scaling(known, scale),
        low=float(known.min()),
        high=float(known.max()),
        missing=tuple(missing),
        missing_count=missing_count,
    )
