"""Permutation importance: how much worse the answers get when one column is shuffled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdsl.insight.probe import Column, Probe, row_count, values_for
from seqdsl.runtime.reader import Feeds
from seqdsl.runtime.schema import Target
from seqdsl.runtime.scores import Array, score

CHANGE = "change"


class Effect(NamedTuple):
    column: str
    mean: float
    std: float


class Importance(NamedTuple):
    target: str
    metric: str
    """`log_loss` or `rmse`; without truths `CHANGE`, the mean distance that the answers move."""
    unshuffled: float
    effects: list[Effect]
    """The rise of the metric, the largest first."""


def permutation_importance(
    probe: Probe, feeds: Feeds, truths: Sequence[Array], columns: Sequence[Column], repeats: int
) -> list[Importance]:
    schema, before = probe.schema, probe.answer(feeds)
    metrics = [loss_name(target) if truths else CHANGE for target in schema.targets]

    def measure(answers: dict[str, Array]) -> list[float]:
        if truths:
            scores = score(schema, truths, answers)
            return [scores[loss_name(t) + schema.suffix(t)] or 0.0 for t in schema.targets]
        return [
            float(np.abs(values_for(schema, t, answers) - values_for(schema, t, before)).mean())
            for t in schema.targets
        ]

    rng, shuffled = np.random.default_rng(0), {name: x.copy() for name, x in feeds.items()}
    orders = [rng.permutation(row_count(feeds)) for _ in range(repeats)]
    unshuffled = measure(before)
    rises = np.empty((len(schema.targets), len(columns), repeats))
    for position, column in enumerate(columns):
        for repeat, order in enumerate(orders):
            column.of(shuffled)[:] = column.of(feeds)[order]
            rises[:, position, repeat] = np.subtract(measure(probe.answer(shuffled)), unshuffled)
        column.of(shuffled)[:] = column.of(feeds)

    def ranked(of_target: Array) -> list[Effect]:
        names = (column.name for column in columns)
        effects = map(Effect, names, of_target.mean(1).tolist(), of_target.std(1).tolist())
        return sorted(effects, key=lambda effect: -effect.mean)

    names = (target.name for target in schema.targets)
    return list(map(Importance, names, metrics, unshuffled, map(ranked, rises)))


def loss_name(target: Target) -> str:
    return "rmse" if target.kind == "number" else "log_loss"


def likeliest(probe: Probe, feeds: Feeds, columns: Sequence[Column], most: int) -> list[Column]:
    """Where there is no time to shuffle all: the columns that correlate most with an answer."""
    if len(columns) <= most:
        return list(columns)
    schema, answers = probe.schema, probe.answer(feeds)
    outputs = np.hstack([values_for(schema, target, answers) for target in schema.targets])
    ranks = [np.unique(column.of(feeds), return_inverse=True)[1].ravel() for column in columns]
    strengths = [
        np.abs(_standardised(rank.reshape(len(outputs), -1).mean(1)) @ scaled).max()
        for scaled in [_standardised(outputs)]
        for rank in ranks
    ]
    return [columns[position] for position in np.argsort(strengths)[::-1][:most]]


def _standardised(values: Array) -> Array:
    spread = values.std(0)
    return np.asarray((values - values.mean(0)) / np.where(spread, spread, 1))
