"""How good answers are, in the target's own units."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.runtime.schema import Schema

_LEAST_PROBABILITY = 1e-7  # Keras's epsilon.
_MOST_CONFUSED_CLASSES = 1000

Array = NDArray[Any]


def score(schema: Schema, truths: Sequence[Array], answers: Mapping[str, Array]) -> dict[str, Any]:
    """Metrics as JSON data, None where undefined. Confusion has a row for each true class."""
    metrics = {}
    for target, truth in zip(schema.targets, truths, strict=True):
        prediction, probabilities = schema.output_names(target)
        with np.errstate(all="ignore"):
            if target.kind == "classes":
                threshold = schema.uncertainty_of(target).threshold
                found = _of_classes(truth, answers[probabilities].astype(np.float64), threshold)
            elif target.kind == "flags":
                found = _of_flags(truth, answers[probabilities].astype(np.float64))
            else:
                found = _of_numbers(truth, answers[prediction].astype(np.float64))
        lower, upper = map(answers.get, schema.interval_names(target))
        if lower is not None and upper is not None:
            found["coverage"] = _mean((lower <= truth.ravel()) & (truth.ravel() <= upper))
            found["interval_width"] = _mean(upper - lower)
        for name, value in found.items():
            defined = not isinstance(value, float) or isfinite(value)
            metrics[name + schema.suffix(target)] = value if defined else None
    return metrics


def pooled(parts: Sequence[tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    """From the rows and scores of large random parts of a table, the scores of the whole.

    AUC, R², precision, recall and F1 are the parts' means; the others are exact.
    """
    if len(parts) == 1:
        return parts[0][1]
    metrics: dict[str, Any] = dict.fromkeys(parts[0][1])
    for name in metrics:
        if defined := [(rows, each[name]) for rows, each in parts if each[name] is not None]:
            sizes, values = map(np.array, zip(*defined, strict=True))
            if name.startswith("confusion"):
                metrics[name] = values.sum(0).tolist()
            elif name.startswith("rmse"):
                metrics[name] = float(np.sqrt(np.average(values**2, weights=sizes)))
            else:
                metrics[name] = float(np.average(values, weights=sizes))
    return metrics


def _of_classes(truth: Array, probabilities: Array, threshold: float | None) -> dict[str, Any]:
    count = probabilities.shape[1]
    chosen, decisions = probabilities.argmax(axis=1), {}
    if threshold is not None:
        chosen = probabilities[:, 1] > np.float32(threshold)
        right, said, positive = np.sum(chosen & (truth == 1)), chosen.sum(), truth.sum()
        ratios = {"precision": right / said, "recall": right / positive}
        decisions = ratios | {"f1": 2 * right / (said + positive)}
    confusion = None
    if count <= _MOST_CONFUSED_CLASSES:
        pairs = np.bincount(truth * count + chosen, minlength=count * count)
        confusion = pairs.reshape(count, count).tolist()
    scored = [1] if count == 2 else np.unique(truth)
    return {
        "accuracy": _mean(chosen == truth),
        "log_loss": _log_loss(probabilities[np.arange(len(truth)), truth]),
        "auc": _mean([_auc(truth == index, probabilities[:, index]) for index in scored]),
        **{name: float(value) for name, value in decisions.items()},
        "confusion": confusion,
    }


def _of_flags(truth: Array, probabilities: Array) -> dict[str, Any]:
    raised = truth.reshape(probabilities.shape) > 0.5
    areas = [_auc(*pair) for pair in zip(raised.T, probabilities.T, strict=True)]
    return {
        "accuracy": _mean((probabilities > 0.5) == raised),
        "log_loss": _log_loss(np.where(raised, probabilities, 1 - probabilities)),
        "auc": _mean([area for area in areas if isfinite(area)]),
    }


def _of_numbers(truth: Array, prediction: Array) -> dict[str, Any]:
    truth = truth.reshape(prediction.shape).astype(np.float64)
    squared_error = _mean((prediction - truth) ** 2)
    variance = _mean((truth - truth.sum(axis=0) / len(truth)) ** 2)
    return {
        "rmse": float(np.sqrt(squared_error)),
        "mae": _mean(np.abs(prediction - truth)),
        "r2": 1 - squared_error / variance if variance else None,
    }


def _auc(positive: Array, scores: Array) -> float:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    negatives, positives = np.sort(scores[~positive]), np.sort(scores[positive])
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return _mean(below) / (2 * len(negatives)) if len(negatives) else np.nan


def _log_loss(probabilities_of_truth: Array) -> float:
    return _mean(-np.log(np.maximum(probabilities_of_truth, _LEAST_PROBABILITY)))


def _mean(values: Array | list[float]) -> float:
    return float(np.mean(values)) if np.size(values) else np.nan
