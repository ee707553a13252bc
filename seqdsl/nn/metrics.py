"""Each metric as sums that add up over batches, and a figure made from those sums."""

from functools import singledispatch
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seqdsl import losses, metrics
from seqdsl.nn.losses import terms
from seqdsl.vocabulary.measure import Metric

Sums = NDArray[np.float64]


class Meter:
    """`answers` are probabilities or numbers in the target's units; `truth` has their shape."""

    def __init__(self, metric: Any, binary: bool) -> None:
        self.metric, self.binary = metric, binary

    def sums(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        terms = self.terms(answers, truth, logits)
        return terms.sum() * (len(terms) / terms.numel())

    def terms(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        """For a metric that is a mean: what it is the mean of."""
        raise NotImplementedError

    def figure(self, sums: Sums, rows: int) -> float:
        return float(sums) / rows


@singledispatch
def meter_for(metric: Metric, binary: bool) -> Meter:
    """`binary` says that each unit is its own yes-or-no answer."""
    raise NotImplementedError(metric)


@meter_for.register(losses.Loss)
class MeanLoss(Meter):
    def terms(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        return terms(self.metric, logits if self.metric.for_classes else answers, truth)


@meter_for.register(metrics.BinaryAccuracy)
class BinaryAccuracy(Meter):
    def terms(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        return answers.gt(self.metric.threshold) == truth


@meter_for.register(metrics.CategoricalAccuracy)
class CategoricalAccuracy(Meter):
    def terms(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        return answers.argmax(-1) == truth.argmax(-1)


@meter_for.register(metrics.FittingAccuracy)
def _fitting_accuracy(metric: Metric, binary: bool) -> Meter:
    return meter_for(metrics.BinaryAccuracy() if binary else metrics.CategoricalAccuracy(), binary)


@meter_for.register(metrics.TopKCategoricalAccuracy)
class TopKAccuracy(Meter):
    def terms(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        own = answers.gather(-1, truth.argmax(-1, keepdim=True))
        return torch.lt((answers > own).sum(-1), self.metric.k)


@meter_for.register(metrics.RootMeanSquaredError)
class RootMeanSquaredError(Meter):
    def terms(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        return (answers - truth).square()

    def figure(self, sums: Sums, rows: int) -> float:
        return float(np.sqrt(sums / rows))


@meter_for.register(metrics.R2Score)
class R2Score(Meter):
    def sums(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        truth = truth.double()
        return torch.stack([truth, truth.square(), (answers - truth).square()]).sum(1)

    def figure(self, sums: Sums, rows: int) -> float:
        total, squares, errors = sums
        return float(np.mean(1 - _ratio(errors, squares - total * total / rows)))


def _counts(said: Tensor, truth: Tensor) -> Tensor:
    """For each unit: the right yes answers, all yes answers, and all positive rows."""
    positive = truth > 0.5
    return torch.stack([said & positive, said, positive]).flatten(1, -2).sum(1)


@meter_for.register(metrics.Thresholded)
class PrecisionOrRecall(Meter):
    def sums(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        return _counts(answers > self.metric.thresholds, truth)

    def figure(self, sums: Sums, rows: int) -> float:
        unit = self.metric.class_id
        right, said, positive = sums.sum(1) if unit is None else sums[:, unit]
        return float(
            _ratio(right, said if isinstance(self.metric, metrics.Precision) else positive)
        )


@meter_for.register(metrics.F1Score)
class F1Score(Meter):
    def sums(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        if self.metric.threshold is None and not self.binary:
            return _counts(answers == answers.amax(-1, keepdim=True), truth)
        threshold = 0.5 if self.metric.threshold is None else self.metric.threshold
        return _counts(answers > threshold, truth)

    def figure(self, sums: Sums, rows: int) -> float:
        right, said, positive = (
            sums.sum(1, keepdims=True) if self.metric.average == "micro" else sums
        )
        weights = positive if self.metric.average == "weighted" else np.ones_like(positive)
        return float(_ratio(_ratio(2 * right, said + positive) @ weights, weights.sum()))


@meter_for.register(metrics.AUC)
class AUC(Meter):
    def sums(self, answers: Tensor, truth: Tensor, logits: Tensor) -> Tensor:
        """How many negatives, and positives, lie between each threshold and the next."""
        gaps: int = self.metric.num_thresholds - 1
        gap = ((answers * gaps).ceil().long() - 1).clamp(0, gaps - 1)
        places = (gap + gaps * (truth > 0.5)).flatten()
        return places.new_zeros(2 * gaps).index_add(0, places, torch.ones_like(places)).view(2, -1)

    def figure(self, sums: Sums, rows: int) -> float:
        # From the highest threshold down, the rows that are answered yes.
        wrong, right = np.pad(sums[:, ::-1].cumsum(1), ((0, 0), (1, 0)))
        if self.metric.curve == "ROC":
            area = np.diff(wrong) @ (right[1:] + right[:-1]) / 2
            return float(_ratio(area, wrong[-1] * right[-1]))
        # As in Davis and Goadrich, it is the counts that run straight between points.
        said = wrong + right
        slope = _ratio(np.diff(right), np.diff(said))
        growth = np.log(np.where(said[:-1] > 0, _ratio(said[1:], said[:-1]), 1))
        area = slope @ (np.diff(right) + (right[:-1] - slope * said[:-1]) * growth)
        return float(_ratio(area, right[-1]))


def _ratio(part: Any, whole: Any) -> Sums:
    """0 where there is nothing to divide by, as in Keras."""
    return np.asarray(np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole != 0))
