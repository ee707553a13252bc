"""Whether new records are spread as the training rows were."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from math import lcm, log
from typing import NamedTuple

import numpy as np

from seqdsl.errors import SeqdslError
from seqdsl.insight.probe import columns_of, row_count
from seqdsl.runtime.label_reading import UNSEEN
from seqdsl.runtime.reader import Feeds
from seqdsl.runtime.schema import CategoryColumn, NumberColumn, Schema
from seqdsl.runtime.scores import Array

_FALSE_ALARMS = 0.01  # For a whole file, however many columns it has.
_LABEL_GROUPS = 10
_ROWS_OF_A_BORDERLINE_LABEL = 5


class Check(NamedTuple):
    """The share of the rows that are of some kind, in training and now."""

    trained: float
    now: float
    surprise: float
    """Chance alone gives such a difference with a probability of about `exp(-surprise)`."""

    @property
    def difference(self) -> float:
        return abs(self.now - self.trained)


class ColumnDrift(NamedTuple):
    name: str
    checks: dict[str, Check]
    """Of `shift`, `missing` and `unseen`, those that apply."""
    drifted: list[str]
    """The checks that are past the threshold, and past chance."""


def measure_drift(
    schema: Schema, batches: Iterable[Feeds], threshold: float
) -> tuple[int, list[ColumnDrift]]:
    """The number of rows, and each column's drift. Only counts are kept between batches."""
    if schema.arrays or not all(column.quantiles for column in schema.numbers):
        message = "this model keeps no statistics of its training rows to compare with"
        raise SeqdslError(message, "train it on a Table")
    trained_rows = _training_rows(schema)
    watches: dict[str, _Numbers | _Labels] = {c.name: _Numbers(c) for c in schema.numbers}
    watches |= {c.name: _Labels(c, trained_rows) for c in schema.categories}
    columns, rows = columns_of(schema), 0
    for feeds in batches:
        rows += row_count(feeds)
        for column in columns:
            watches[column.name].add(column.of(feeds))
    checks = {column.name: watches[column.name].checks(rows) for column in columns}
    enough = log(sum(map(len, checks.values())) / _FALSE_ALARMS)

    def alarms(check: Check) -> bool:
        return check.difference > threshold and check.surprise > enough

    return rows, [
        ColumnDrift(name, own, [kind for kind, check in own.items() if alarms(check)])
        for name, own in checks.items()
    ]


class _Numbers:
    def __init__(self, column: NumberColumn) -> None:
        self.column = column
        edges, self.shares = np.array([(column.low, 0), *column.quantiles, (column.high, 1)]).T
        # A value that went through float32 stays on its side of an edge.
        slack = np.minimum(np.abs(edges) * 1e-7, (column.high * 1e-4 - column.low * 1e-4) or np.inf)
        self.edges = np.append(np.nextafter(edges[0] - slack[0], -np.inf), (edges + slack)[1:])
        self.counts = np.zeros(len(edges) + 1, np.int64)

    def add(self, values: Array) -> None:
        bins = self.edges.searchsorted(values[~np.isnan(values)])
        self.counts += np.bincount(bins, minlength=len(self.counts))

    def checks(self, rows: int) -> dict[str, Check]:
        column, known, checks = self.column, int(self.counts.sum()), {}
        if known and column.count and not column.date:  # New dates are always later ones.
            now = self.counts.cumsum()[:-1] / known
            widest = np.abs(now - self.shares).argmax()
            checks["shift"] = _compare(
                self.shares[widest], column.count, now[widest], known, 2 * len(now)
            )
        trained = column.count + column.missing_count
        missing = _compare(column.missing_count / trained, trained, 1 - known / rows, rows)
        return checks | {"missing": missing}


class _Labels:
    def __init__(self, column: CategoryColumn, trained_rows: int) -> None:
        self.column, self.trained_rows = column, trained_rows
        self.counts: Counter[str] = Counter()

    def add(self, values: Array) -> None:
        self.counts.update(values.tolist())

    def checks(self, rows: int) -> dict[str, Check]:
        column, trained, checks = self.column, self.trained_rows, {}
        shares = np.array(column.shares[: len(column.labels)])
        counts = np.array([self.counts[label] for label in column.labels])
        if known := int(counts.sum()):
            # Many small labels differ by chance alone, so neighbours are pooled.
            middles = (shares.cumsum() - shares / 2) / shares.sum()
            pooled = (middles * _LABEL_GROUPS).astype(np.int64)
            groups = pooled if len(shares) > _LABEL_GROUPS else np.arange(len(shares))
            then = np.bincount(groups, shares / shares.sum())
            now = np.bincount(groups, counts / known)
            grown, choices = now > then, 2 ** int(np.count_nonzero(then))
            checks["shift"] = _compare(
                then[grown].sum(), trained * shares.sum(), now[grown].sum(), known, choices
            )
        missing = column.shares[len(shares)] if column.missing_count else 0.0
        checks["missing"] = _compare(missing, trained, self.counts[""] / rows, rows)
        expected, unseen = self._expected_unseen(shares), self.counts[UNSEEN] / rows
        check = _compare(expected, trained, unseen, rows)
        return checks | {"unseen": check if unseen > expected else check._replace(surprise=0.0)}

    def _expected_unseen(self, shares: Array) -> float:
        """Good and Turing's estimate: the rows whose label would be rare without that row."""
        if not self.column.rare_count:
            return 0.0
        sizes = np.rint(shares * self.trained_rows)
        borderline = sizes == sizes.min(initial=_ROWS_OF_A_BORDERLINE_LABEL)
        return float(self.column.shares[-1] + shares[borderline].sum())


def _compare(trained: float, trained_rows: float, now: float, rows: int, choices: int = 2) -> Check:
    """A likelihood-ratio test of two shares, which were picked as the worst of `choices`."""
    sizes, shares = np.array([trained_rows, rows]), np.clip([trained, now], 0, 1)
    observed = np.stack([shares, 1 - shares]) * sizes
    expected = np.outer(observed.sum(1), sizes) / sizes.sum()
    seen = observed > 0
    surprise = observed[seen] @ np.log(observed[seen] / expected[seen]) - log(choices)
    return Check(float(trained), float(now), float(surprise))


def _training_rows(schema: Schema) -> int:
    if schema.numbers:
        return schema.numbers[0].count + schema.numbers[0].missing_count
    # Each share is a count over the rows. Round shares hide their number, hence the floor.
    shares = {share for column in schema.categories for share in column.shares}
    return max(lcm(*(Fraction(s).limit_denominator(10**8).denominator for s in shares)), 100)
