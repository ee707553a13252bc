"""Figures to report. Those for classes always see probabilities, also when a model gives logits."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

from seqdsl.losses import (  # noqa: F401 (Keras has these as metrics too)
    BinaryCrossentropy,
    CategoricalCrossentropy,
    MeanAbsoluteError,
    MeanSquaredError,
    Poisson,
    SparseCategoricalCrossentropy,
)
from seqdsl.vocabulary.measure import Metric
from seqdsl.vocabulary.publishing import publish
from seqdsl.vocabulary.values import Count, Natural, Probability, Rule


class ClassMetric(Metric, abstract=True):
    """A score for answers that are classes."""

    for_classes = True
    rises = True


class FittingAccuracy(ClassMetric):
    """What `"accuracy"` means: binary or categorical accuracy, whichever fits the output."""

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return ("accuracy", "acc")


class BinaryAccuracy(ClassMetric):
    """The share of yes-or-no answers that are right."""

    _: KW_ONLY
    threshold: Probability = 0.5
    """The probability above which the answer is yes."""


class CategoricalAccuracy(ClassMetric):
    """The share of rows whose likeliest class is right."""


class SparseCategoricalAccuracy(CategoricalAccuracy):
    """The share of rows whose likeliest class is right."""


class TopKCategoricalAccuracy(ClassMetric):
    """The share of rows whose class is among the `k` likeliest."""

    k: Count = 5
    """How many guesses a row gets."""


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    """The share of rows whose class is among the `k` likeliest."""


class AUC(ClassMetric):
    """The area under the ROC or the precision-recall curve, over all units together."""

    num_thresholds: Annotated[int, Rule("from 2 to 1000000", lambda n: 2 <= n <= 10**6)] = 200
    """The number of points on the curve."""
    curve: Literal["ROC", "PR"] = "ROC"
    """Which curve."""
    _: KW_ONLY
    from_logits: bool = False
    """States that the model gives logits, which is checked against the loss."""


class Thresholded(ClassMetric, abstract=True):
    """A score of yes-or-no answers, over all units together."""

    thresholds: Probability = 0.5
    """The probability above which the answer is yes."""
    _: KW_ONLY
    class_id: Natural | None = None
    """Score this unit alone."""


class Precision(Thresholded):
    """The share of yes answers that are right."""


class Recall(Thresholded):
    """The share of positive rows that are answered yes."""


class F1Score(ClassMetric):
    """The harmonic mean of precision and recall."""

    short_names = ("f1",)

    average: Literal["macro", "micro", "weighted"] = "macro"
    """The mean over classes; one score from all their counts; or the mean weighted by size."""
    threshold: Probability | None = None
    """The probability above which the answer is yes. None: the likeliest class, or 0.5."""


class RootMeanSquaredError(Metric):
    """The root of the mean squared error."""

    short_names = ("rmse",)


class R2Score(Metric):
    """The share of the target's variance that is explained, averaged over targets."""

    short_names = ("r2",)
    rises = True


publish(
    globals(),
    "BinaryCrossentropy",
    "CategoricalCrossentropy",
    "MeanAbsoluteError",
    "MeanSquaredError",
    "Poisson",
    "SparseCategoricalCrossentropy",
)
