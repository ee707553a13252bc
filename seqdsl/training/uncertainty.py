"""Calibration, decision thresholds and conformal intervals, fitted on held-out rows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import InputError, Problem
from seqdsl.runtime.schema import Schema, Target, Uncertainty
from seqdsl.spec.methods import Fit

Array = NDArray[Any]

_SCALES = (0.2, 3.0)
_LEAST_REACH = 0.25  # Of the mean error, so that a fitted line cannot close an interval.


def uncertainty_problems(schema: Schema, plan: Fit) -> Iterator[Problem]:
    targets = schema.targets
    needs = {
        "calibrate": ("classes", any(target.classes for target in targets)),
        "threshold": ("two classes", any(len(target.classes) == 2 for target in targets)),
        "intervals": ("one number a row", any(_is_number(target) for target in targets)),
    }
    for name, (what, met) in needs.items():
        if getattr(plan, name) and not met:
            yield Problem(f"{name} is for a target of {what}", "remove it", plan, name)


def fit_uncertainty(target: Target, raw: Array, goal: Array, plan: Fit) -> Uncertainty:
    """From the network's logits or standardised numbers, and what they should have been."""
    fitted, raw = Uncertainty(target.name), raw.astype(np.float64)
    if plan.intervals and _is_number(target):
        return replace(
            fitted, coverage=plan.intervals, reach=_reach(raw[:, 0], goal[:, 0], plan.intervals)
        )
    if not target.classes:
        return fitted
    if is_one_unit := raw.shape[1] == 1:
        raw, goal = np.c_[0 * raw, raw], np.c_[1 - goal, goal]
    if plan.calibrate:
        scale, *shift = _calibration(raw, goal, with_shift=is_one_unit)
        fitted = replace(fitted, scale=scale, shift=sum(shift, 0.0))
    if len(target.classes) != 2:
        return fitted
    if not isinstance(plan.threshold, str):
        return replace(fitted, threshold=plan.threshold)
    logit = _best_cut(raw[:, 1] - raw[:, 0], goal[:, 1] > 0.5, plan.threshold)
    return replace(fitted, threshold=(1 + math.tanh((logit * fitted.scale + fitted.shift) / 2)) / 2)


def _is_number(target: Target) -> bool:
    return target.kind == "number" and not target.shape


def _calibration(logits: Array, goal: Array, with_shift: bool) -> list[float]:
    """The scale, and perhaps a shift, of least log loss, held back by how little the rows show."""
    features = np.stack([logits, 0 * logits + [0, 1]] if with_shift else [logits], -1)
    start = np.array([1.0, 0.0][: features.shape[-1]])

    def log_shares(parameters: Array) -> Array:
        scores = features @ parameters
        return np.asarray(scores - np.logaddexp.reduce(scores, 1, keepdims=True))

    def loss(parameters: Array) -> float:
        return float(-(goal * log_shares(parameters)).sum())

    best = start
    for _ in range(20):  # Newton's method, with steps halved until they help.
        shares = np.exp(log_shares(best))
        centred = features - np.einsum("nc,ncp->np", shares, features)[:, None]
        slope = -np.einsum("nc,ncp->p", goal, centred)
        curve = np.einsum("nc,ncp,ncq->pq", shares, centred, centred) + 1e-6 * np.eye(len(best))
        step, now = np.linalg.solve(curve, slope), loss(best)
        tries = (best - step / 2**halvings for halvings in range(8))
        bounded = (np.r_[np.clip(each[0], *_SCALES), each[1:]] for each in tries)
        if (better := next((each for each in bounded if loss(each) < now - 1e-3), None)) is None:
            break
        best = better
    # By chance alone each parameter gains half a unit, and a few confident mistakes gain far more.
    # So a gain is believed only past several of those units, and past two standard errors.
    gains = (goal * (log_shares(best) - log_shares(start))).sum(1)
    gain = float(gains.sum())
    doubt = max(2 * len(best) / gain, 4 * float(gains @ gains) / gain**2) if gain > 0 else 1.0
    belief = max(1 - doubt, 0.0)
    return list((start + belief * (best - start)).tolist())


def _best_cut(logits: Array, positive: Array, metric: str) -> float:
    """The logit halfway between the two rows where the metric is highest."""
    order = np.argsort(-logits)
    logits, positives, rows = logits[order], positive.sum(), len(positive)
    if not 0 < positives < rows or logits[0] == logits[-1]:
        message = "a threshold needs validation rows of both classes that the model tells apart"
        raise InputError(message, "raise validation_split, or give threshold a number")
    said, right = np.arange(1, rows), np.cumsum(positive[order])[:-1]
    scores = {
        "f1": right / (said + positives),
        "balanced_accuracy": right / positives - (said - right) / (rows - positives),
        "accuracy": 2 * right - said,
    }[metric]
    last = int(np.where(np.diff(logits) < 0, scores, -np.inf).argmax())
    return float(logits[last] + logits[last + 1]) / 2


def _reach(predicted: Array, goal: Array, coverage: float) -> tuple[float, ...]:
    """Split conformal prediction, with errors measured against a line in the prediction."""
    errors, rank = np.abs(goal - predicted), math.ceil((len(goal) + 1) * coverage)
    if rank > len(goal):
        message = f"{len(goal)} validation rows are too few for {coverage:.1%} intervals"
        raise InputError(message, "raise validation_split")
    line = np.c_[np.ones_like(predicted), predicted]
    tamed = np.minimum(errors, 3 * np.quantile(errors, 0.9))  # One wild row would tilt the line.
    base, growth = np.linalg.lstsq(line, tamed, rcond=None)[0]
    along = base + growth * predicted
    # Past the predictions that were seen, an interval is no narrower than among them.
    least = max(_LEAST_REACH * tamed.mean(), along.min(), 1e-12)
    factor = np.sort(errors / np.maximum(along, least))[rank - 1]
    return tuple(float(factor * each) for each in (base, growth, least))
