"""The scale on which a number is best learnt, and how noisy it looks there."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqdsl.features.numbers import fit_scaling
from seqdsl.features.rows import Rows
from seqdsl.jobs.noise import MOST_QUERIES, Array
from seqdsl.runtime.schema import Scale

_MOST_WILD_SHARE, _GAP = 0.02, 5
_SKEWED = 2
# A fit of logarithms gives medians. With errors of this variance, means are a fifth higher.
_MOST_LOG_VARIANCE = 0.4


class TargetScale(NamedTuple):
    noise: float
    scale: Scale = "standard"
    spread: float = 1.0
    """The deviation of what the loss compares, without the wild values."""
    wild: tuple[float, ...] = ()
    """A few values far from all others, which the columns do not explain. The farthest is first."""


def choose_scale(rows: Rows, noise_of: Callable[[Rows], float]) -> TargetScale:
    apart = _wild_rows(rows, noise_of)
    wild = tuple(rows.truths[0][apart].tolist())
    rows = rows.take(np.delete(np.arange(len(rows)), apart)) if wild else rows
    scale: Scale = "robust" if wild else "standard"
    found = TargetScale(noise_of(rows), scale, _deviation(rows.truths[0]), wild)
    if min([rows.truths[0].min(), *found.wild]) > 0 and _skew(rows.truths[0]) > _SKEWED:
        logs = np.log(rows.truths[0])
        noise = noise_of(replace(rows, truths=[logs]))
        if noise < 0.75 * found.noise and noise * logs.var() < _MOST_LOG_VARIANCE:
            return found._replace(noise=noise, scale="log", spread=_deviation(logs))
    return found


def _wild_rows(rows: Rows, noise_of: Callable[[Rows], float]) -> Array:
    truth = rows.truths[0]
    apart = _set_apart(truth)
    others = np.delete(np.arange(len(rows)), apart)
    if _deviation(truth) <= 1.05 * _deviation(truth[others]):
        return apart[:0]
    # The noise is judged on a sample, which must not miss them.
    sample = np.random.default_rng(0).permutation(others)[: MOST_QUERIES * 4 // 5]
    both = np.r_[apart[: MOST_QUERIES // 5], sample]
    return apart if noise_of(rows.take(both)) >= noise_of(rows.take(sample)) else apart[:0]


def _set_apart(values: Array) -> Array:
    """The places of the few values beyond a wide gap. A long tail has no such gap."""
    distances = np.abs(values / 2 - np.median(values) / 2)
    farthest = np.argsort(-distances)[: int(_MOST_WILD_SHARE * len(values)) + 2]
    outer, inner = distances[farthest[:-1]], distances[farthest[1:]]
    gaps = np.flatnonzero((outer / _GAP > inner) & (inner > 0))
    return farthest[: gaps.max(initial=-1) + 1]


def _deviation(values: Array) -> float:
    return fit_scaling(values, "standard").spread


def _skew(values: Array) -> float:
    center, spread, _ = fit_scaling(values, "standard")
    return float(np.mean(((values - center) / spread) ** 3))
