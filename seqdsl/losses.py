"""What training minimises."""

from dataclasses import KW_ONLY
from typing import ClassVar, Literal, Self

from seqdsl.vocabulary.measure import Metric
from seqdsl.vocabulary.publishing import publish
from seqdsl.vocabulary.values import NonNegative, Positive, Probability


class Loss(Metric, abstract=True):
    """How wrong a row's answer is. A batch's loss is the mean over its rows."""

    noun = "a loss"
    task: ClassVar[Literal["number", "binary", "categorical", "sparse"]] = "number"

    @classmethod
    def coerce(cls, value: object) -> Self:
        return super().coerce(value).replace(name=None)


class MeanSquaredError(Loss):
    """The mean of the squared errors."""

    short_names = ("mse",)


class MeanAbsoluteError(Loss):
    """The mean of the absolute errors."""

    short_names = ("mae",)


class Huber(Loss):
    """Half the squared error up to `delta`, and linear beyond it."""

    short_names = ("huber_loss",)

    delta: Positive = 1.0
    """Where the loss turns linear, in the target's units, or in logarithms if it is scaled so."""


class Poisson(Loss):
    """`prediction - target * log(prediction)`, for counts. The prediction must be positive."""


class Crossentropy(Loss, abstract=True):
    """A loss for classes."""

    for_classes = True

    _: KW_ONLY
    from_logits: bool = False
    """The model ends in a linear layer, not in probabilities."""
    label_smoothing: Probability = 0.0
    """Moves this share of each target evenly onto all classes."""


class BinaryCrossentropy(Crossentropy):
    """For two classes: one unit for each yes-or-no target."""

    short_names = ("bce",)
    task = "binary"

    from_logits: bool = False


class CategoricalCrossentropy(Crossentropy):
    """For one class among several: one unit for each class. Arrays hold one-hot rows."""

    task = "categorical"

    from_logits: bool = False


class SparseCategoricalCrossentropy(Crossentropy):
    """For one class among several: one unit for each class. Arrays hold class numbers."""

    task = "sparse"

    from_logits: bool = False


class BinaryFocalCrossentropy(Crossentropy):
    """Binary cross-entropy that weighs easy rows less (Lin et al., 2017)."""

    task = "binary"

    apply_class_balancing: bool = False
    """Weigh the positive class by `alpha` and the other by `1 - alpha`."""
    alpha: Probability = 0.25
    """The positive class's weight, under `apply_class_balancing`."""
    gamma: NonNegative = 2.0
    """The power of the error that weighs each row."""


class CategoricalFocalCrossentropy(Crossentropy):
    """Categorical cross-entropy that weighs easy rows less (Lin et al., 2017)."""

    task = "categorical"

    alpha: NonNegative = 0.25
    """Multiplies the loss."""
    gamma: NonNegative = 2.0
    """The power of the error that weighs each row."""


# Keras's loss functions, which programs pass uncalled.
binary_crossentropy = "binary_crossentropy"
categorical_crossentropy = "categorical_crossentropy"
sparse_categorical_crossentropy = "sparse_categorical_crossentropy"
mean_squared_error = mse = "mean_squared_error"
mean_absolute_error = mae = "mean_absolute_error"


publish(
    globals(),
    "binary_crossentropy",
    "categorical_crossentropy",
    "sparse_categorical_crossentropy",
    "mean_squared_error",
    "mse",
    "mean_absolute_error",
    "mae",
)
