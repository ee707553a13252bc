"""Layers that bring values to a common scale."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from math import prod
from typing import Any

from seqdsl.errors import Problem
from seqdsl.initializers import Initializer, Ones, Zeros
from seqdsl.layers.base import Layer, Sizes, Weight
from seqdsl.regularizers import Regularizer
from seqdsl.vocabulary.values import NonNegative, Positive, Probability


class Rescaling(Layer):
    """`x * scale + offset`."""

    scale: float
    """The factor, such as `1 / 255`."""
    offset: float = 0.0
    """What is added afterwards."""

    def ending(self, *incoming: str) -> str:
        return "rescaling"


class Standardizing(Layer, abstract=True):
    """Standardises values, then applies a learnt scale (gamma) and shift (beta)."""

    axis: int = -1
    """The axis of the features."""
    _: KW_ONLY
    epsilon: Positive = 0.001
    """Added to the variance."""
    center: bool = True
    """Whether beta is added."""
    scale: bool = True
    """Whether gamma multiplies."""
    beta_initializer: Initializer = Zeros()
    """How beta starts."""
    gamma_initializer: Initializer = Ones()
    """How gamma starts."""
    beta_regularizer: Regularizer | None = None
    """A penalty on beta."""
    gamma_regularizer: Regularizer | None = None
    """A penalty on gamma."""

    def features(self, shape: Sizes) -> Sizes:
        return (shape[self.find_axis(self.axis, shape)],)

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        shape, weights = self.features(shapes[0]), {}
        if self.scale:
            weights["gamma"] = Weight(shape, self.gamma_initializer, self.gamma_regularizer)
        if self.center:
            weights["beta"] = Weight(shape, self.beta_initializer, self.beta_regularizer)
        return weights


class LayerNormalization(Standardizing):
    """Standardises each row by its own mean and variance."""


class BatchNormalization(Standardizing):
    """Standardises each feature over the batch in training, and by moving averages afterwards."""

    keeps_statistics = True

    momentum: Probability = 0.99
    """The memory of the moving averages."""

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        shape = self.features(shapes[0])
        return super().declare_weights(*shapes) | {
            "moving_mean": Weight(shape, Zeros(), trainable=False),
            "moving_variance": Weight(shape, Ones(), trainable=False),
        }


class Normalization(Layer):
    """Standardises by fixed statistics: those given, or of `adapt(x)`, or of the training rows."""

    keeps_statistics = True

    axis: int | None = -1
    """The axis of the features, or None for one mean and variance over all values."""
    mean: float | Sequence[float] | None = None
    """The mean of each feature."""
    variance: NonNegative | Sequence[NonNegative] | None = None
    """The variance of each feature."""

    def adapt(self, data: Any) -> None:
        """Take the mean and variance from these rows."""
        if self.mean is not None:
            raise self.misfit("has a mean and variance already", "leave them out, or do not adapt")
        from seqdsl.training.adapting import adapt_alone

        adapt_alone(self, data)

    def problems(self) -> Iterator[Problem]:
        if (self.mean is None) != (self.variance is None):
            yield Problem("Normalization needs both mean and variance", "or leave both out", self)

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        shape = () if self.axis is None else (shapes[0][self.find_axis(self.axis, shapes[0])],)
        if self.mean is None:
            return {
                "mean": Weight(shape, Zeros(), trainable=False),
                "variance": Weight(shape, Ones(), trainable=False),
                "count": Weight((), Zeros(), trainable=False),
            }
        for name in ("mean", "variance"):
            if isinstance(given := getattr(self, name), tuple) and len(given) != prod(shape):
                help = f"give {prod(shape)} values, or one"
                raise self.misfit(f"has {len(given)} values of {name}", help, name)
        return {}
