"""What the rows of a fit show about its model: a baseline, charts of the answers, importance."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
from markupsafe import Markup

from seqdsl.display.report import charts
from seqdsl.features.rows import Rows, class_numbers
from seqdsl.insight.importance import Importance, likeliest, permutation_importance
from seqdsl.insight.probe import Probe, columns_of, take, values_for
from seqdsl.runtime.schema import Schema, Target
from seqdsl.runtime.scores import Array, score
from seqdsl.training.learner import Learner

_MOST_ROWS, _FEWEST_ROWS = 2000, 100
_MOST_BASELINE_VALUES = 400_000
_MOST_COLUMNS, _REPEATS = 64, 3
_MOST_ROC_CURVES = 8
MOST_TARGETS = 6
# The work for importance, in multiplications. A value that passes through a layer costs many.
_BUDGET, _COST_OF_A_VALUE = 4e9, 200


@dataclass
class Evidence:
    split: str = ""
    rows: int = 0
    baseline: dict[str, Any] = field(default_factory=dict)
    charts: dict[str, list[Markup]] = field(default_factory=dict)
    importances: list[Importance] = field(default_factory=list)
    shuffled_rows: int = 0
    unshuffled_columns: int = 0


def gather_evidence(learner: Learner, probe: Probe, split: str, parameters: int) -> Evidence:
    schema, held_out = probe.schema, learner.splits[split].sample()
    columns, cost = columns_of(schema), parameters + _COST_OF_A_VALUE * learner.pipeline.row_size()
    affordable = int(_BUDGET / cost)
    rows = held_out.take(_drawn(len(held_out), min(max(affordable, 5 * _FEWEST_ROWS), _MOST_ROWS)))
    feeds = {name: x.astype(np.float32) if schema.arrays else x for name, x in rows.feeds.items()}
    truths, answers = _truths(schema, rows), probe.answer(feeds)

    chosen = likeliest(probe, feeds, columns, _MOST_COLUMNS)
    each = max(affordable // len(chosen), _FEWEST_ROWS)
    few, repeats = np.arange(min(each, len(rows))), min(max(each // len(rows), 1), _REPEATS)
    importances = permutation_importance(
        probe, take(feeds, few), [truth[few] for truth in truths], chosen, repeats
    )
    drawn = {
        target.name: _charts(schema, target, truth, answers)
        for target, truth in zip(schema.targets[:MOST_TARGETS], truths, strict=False)
    }
    baseline = _baseline(schema, learner.splits["train"].sample(), held_out)
    left_out = len(columns) - len(chosen)
    return Evidence(split, len(rows), baseline, drawn, importances, len(few), left_out)


def _drawn(count: int, most: int) -> Array:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def _truths(schema: Schema, rows: Rows) -> list[Array]:
    pairs = zip(schema.targets, rows.truths, strict=True)
    return [class_numbers(truth) if target.classes else truth for target, truth in pairs]


def _baseline(schema: Schema, train: Rows, held_out: Rows) -> dict[str, Any]:
    """The metrics of always answering with training's class shares, or its mean."""
    width = sum(len(target.classes) or prod(target.shape) for target in schema.targets)
    rows = _drawn(len(held_out), max(_MOST_BASELINE_VALUES // width, _MOST_ROWS))
    answers: dict[str, Array] = {}
    for target, truth in zip(schema.targets, _truths(schema, train), strict=True):
        if target.classes:
            usual = np.bincount(truth, minlength=len(target.classes)) / len(truth)
        else:
            usual = np.asarray(truth.mean(0, np.float64))
        constant = np.broadcast_to(usual, (len(rows), *usual.shape))
        if target.kind == "flags":
            constant = constant.reshape(len(rows), -1)
        answers |= dict.fromkeys(schema.output_names(target), constant)
    truths = [truth[rows] for truth in _truths(schema, held_out)]
    return score(replace(schema, uncertainty=()), truths, answers)


def _charts(
    schema: Schema, target: Target, truth: Array, answers: dict[str, Array]
) -> list[Markup]:
    values = values_for(schema, target, answers)
    if target.kind == "number":
        actual, predicted = truth.ravel().astype(np.float64), values.ravel()
        bounds = [answers[n].ravel() for n in schema.interval_names(target) if n in answers]
        return [
            charts.against_truth(actual, predicted),
            charts.residuals(actual, predicted, bounds),
            charts.error_sizes(actual - predicted),
        ]
    count = values.shape[1]
    if target.kind == "flags":
        names, happened = [f"flag {n}" for n in range(count)], truth.reshape(values.shape) > 0.5
        calibration = charts.calibration(happened.ravel(), values.ravel(), "probability of a flag")
    else:
        names, happened = (
            [f"class {label}" if not isinstance(label, str) else label for label in target.classes],
            truth[:, None] == np.arange(count),
        )
        said = np.ones_like(truth) if count == 2 else values.argmax(1)
        label = f"probability of {names[1] if count == 2 else 'the likeliest class'}"
        calibration = charts.calibration(truth == said, values[np.arange(len(said)), said], label)
    curves = {name: (happened[:, n], values[:, n]) for n, name in enumerate(names)}
    if len(target.classes) == 2:
        del curves[names[0]]
    elif count > _MOST_ROC_CURVES:
        curves = {"all, pooled": (happened.ravel(), values.ravel())}
    curves = {name: pair for name, pair in curves.items() if 0 < pair[0].mean() < 1}
    return [*([charts.roc(curves)] if curves else []), calibration]
