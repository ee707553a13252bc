"""Layers that are one activation function."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import ClassVar

from seqdsl.activations import Function
from seqdsl.initializers import Initializer, Zeros
from seqdsl.layers.base import Layer, Sizes, Weight
from seqdsl.regularizers import Regularizer
from seqdsl.vocabulary.values import NonNegative


class Nonlinearity(Layer, abstract=True):
    """An activation layer without weights, which can also be another layer's `activation`."""

    noun = "a layer such as LeakyReLU(0.1)"

    def ending(self, *incoming: str) -> str:
        return self.title().lower()


class Activated(Layer, abstract=True):
    """A layer whose last step is its `activation`."""

    _: KW_ONLY
    activation: Function | Nonlinearity = Function.linear
    """The function applied to the output."""

    def ending(self, *incoming: str) -> str:
        return self.activation if isinstance(self.activation, str) else self.activation.ending()


class Activation(Layer):
    """Applies an activation function."""

    activation: Function | Nonlinearity
    """The function."""

    def ending(self, *incoming: str) -> str:
        if isinstance(self.activation, Nonlinearity):
            return self.activation.ending()
        return incoming[0] if self.activation == "linear" else self.activation


class ReLU(Nonlinearity):
    """`max(x, 0)`, with an optional cap, leak and threshold."""

    max_value: NonNegative | None = None
    """The most that it gives."""
    negative_slope: NonNegative = 0.0
    """The slope below the threshold."""
    threshold: NonNegative = 0.0
    """The value that inputs must exceed to pass."""

    def ending(self, *incoming: str) -> str:
        return "leaky_relu" if self.negative_slope else "relu"


class LeakyReLU(Nonlinearity):
    """`x` above zero, and a share of `x` below."""

    old_arguments: ClassVar[Mapping[str, str]] = {**Layer.old_arguments, "alpha": "negative_slope"}

    negative_slope: NonNegative = 0.3
    """The slope below zero."""


class ELU(Nonlinearity):
    """`x` above zero, and `alpha * (exp(x) - 1)` below."""

    alpha: float = 1.0
    """How far below zero it reaches."""


class Softmax(Nonlinearity):
    """Turns scores into shares that add up to one."""

    axis: int = -1
    """The axis that adds up to one."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        self.find_axis(self.axis, shapes[0])
        return shapes[0]

    def ending(self, *incoming: str) -> str:
        return "softmax" if self.axis == -1 else "softmax along an axis"


class PReLU(Layer):
    """A leaky ReLU that learns its slopes."""

    alpha_initializer: Initializer = Zeros()
    """How the slopes start."""
    alpha_regularizer: Regularizer | None = None
    """A penalty on the slopes."""
    _: KW_ONLY
    shared_axes: Sequence[int] | None = None
    """Axes along which one slope serves, such as `[1, 2]` for an image's pixels."""

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        shared = {self.find_axis(axis, shapes[0]) for axis in self.shared_axes or ()}
        shape = tuple(1 if axis in shared else size for axis, size in enumerate(shapes[0]))
        return {"alpha": Weight(shape, self.alpha_initializer, self.alpha_regularizer)}
