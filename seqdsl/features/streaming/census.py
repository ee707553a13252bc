"""A column's exact statistics over all training rows, gathered a batch at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.categories import MOST_LABELS, Counted
from seqdsl.features.numbers import Scaling, fit_number, fit_scaling
from seqdsl.runtime.cells import Coded, Floats, Indices
from seqdsl.runtime.schema import NumberColumn, Scale
from seqdsl.runtime.values import spell


class NumberCensus:
    """Medians and other quantiles are those of the sample."""

    def __init__(self, sampled: Floats) -> None:
        self._sampled = sampled[~np.isnan(sampled)]
        # Measured from the sample's centre, squares neither overflow nor lose digits.
        self._rough = fit_scaling(self._sampled, "standard") if len(self._sampled) else Scaling()
        self._count = self._missing = 0
        self._low, self._high, self._sum, self._squares = np.inf, -np.inf, 0.0, 0.0

    def add(self, values: Floats) -> None:
        gaps = np.isnan(values)
        known = values[~gaps] if gaps.any() else values
        self._count, self._missing = self._count + len(known), self._missing + int(gaps.sum())
        self._low, self._high = known.min(initial=self._low), known.max(initial=self._high)
        with np.errstate(all="ignore"):
            scaled = (known - self._rough.center) / self._rough.spread
            self._sum += float(scaled.sum())
            self._squares += float(np.einsum("n,n", scaled, scaled))

    def scaling(self, scale: Scale) -> Scaling:
        if not self._count:
            return Scaling()
        if scale != "standard" or self._low == self._high or not np.isfinite(self._squares):
            return fit_scaling(self._with_extremes(), scale)
        center, spread, _ = self._rough
        mean = self._sum / self._count
        deviation = max(self._squares / self._count - mean * mean, 0) ** 0.5
        return Scaling(center + spread * mean, spread * deviation or 1.0)

    def corrected(self, draft: NumberColumn) -> NumberColumn:
        """A column that was fitted on the sample, as all the rows have it."""
        whole = fit_number(draft.name, self._with_extremes(), draft.scale, ())
        exact: dict[str, Any] = self.scaling(draft.scale)._asdict()
        exact |= {"count": self._count, "missing_count": self._missing}
        return replace(draft, low=whole.low, high=whole.high, knots=whole.knots, **exact)

    def _with_extremes(self) -> Floats:
        ends = [self._low, self._high] if self._count else []
        return np.concatenate([np.sort(self._sampled)[1:-1], ends])


class LabelCensus:
    """Numbers each spelling as it first appears, and counts its training rows."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._code_of: dict[str, int] = {}
        self._counts = np.zeros(0, np.int64)

    @property
    def overflows(self) -> bool:
        return len(self.values) > MOST_LABELS

    def codes(self, coded: Coded, train: Indices) -> NDArray[np.int32]:
        own = np.empty(len(coded.values), np.int32)
        for position, value in enumerate(coded.values):
            own[position] = code = self._code_of.setdefault(spell(value), len(self.values))
            if code == len(self.values):
                self.values.append(value)
        if len(self.values) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self.values)))
        np.add.at(self._counts, own, np.bincount(coded.codes[train], minlength=len(own)))
        return own[coded.codes]

    def counted(self) -> Counted:
        return Counted(self.values, self._counts[: len(self.values)].tolist())
