"""Fitting a number column: what fills its gaps, and how it is scaled."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from seqdsl.data import Number, Periodic
from seqdsl.features.plan import as_tuple
from seqdsl.runtime.cells import Floats
from seqdsl.runtime.schema import QUANTILE_LEVELS, Label, NumberColumn, NumberEmbedding, Scale

_KNOTS = 32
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
    if scale in ("robust", "quantile"):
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
        knots=_knots(known) if scale == "quantile" else (),
        count=len(values) - missing_count,
        quantiles=_quantiles(known),
    )


def with_options(column: NumberColumn, treatment: Number, values: Floats) -> NumberColumn:
    has_middle = ((values > column.low) & (values < column.high)).any()
    embeddings = [
        NumberEmbedding("periodic", each.frequencies, each.dimensions, each.sigma)
        if isinstance(each, Periodic)
        else NumberEmbedding("piecewise", each.bins, each.dimensions)
        for each in as_tuple(treatment.embedding)
    ]
    return replace(column, clip=treatment.clip, embeddings=tuple(embeddings) if has_middle else ())


def _quantiles(known: Floats) -> tuple[tuple[float, float], ...]:
    ordered = np.sort(known)
    values = np.unique(ordered[np.multiply(QUANTILE_LEVELS, len(known)).astype(np.int64)])
    shares = ordered.searchsorted(values, "right") / len(known)
    return tuple(zip(values.tolist(), shares.round(4).tolist(), strict=True))


def _knots(known: Floats) -> tuple[tuple[float, float], ...]:
    """Quantiles, each with the normal score of its rank; a repeated value takes its middle rank."""
    normal, ordered = NormalDist(), np.sort(known)
    shares = [0, *map(normal.cdf, np.linspace(-3, 3, _KNOTS - 2)), 1]
    values = np.unique(np.quantile(ordered, shares, method="nearest"))
    ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (
        2 * len(known)
    )
    return tuple(zip(values.tolist(), map(normal.inv_cdf, ranks.tolist()), strict=True))
