"""Layers that join several tensors."""

from collections.abc import Sequence
from typing import Any

from seqdsl.layers.base import Layer, Sizes, Tensor


class Elementwise(Layer, abstract=True):
    """Joins tensors of one shape; an axis of size 1 is repeated to fit."""

    merges = True

    def output_shape(self, *shapes: Sizes) -> Sizes:
        axes = list(zip(*shapes, strict=False))
        if len(set(map(len, shapes))) > 1 or any(len(set(sizes) - {1}) > 1 for sizes in axes):
            listed = " and ".join(map(str, shapes))
            raise self.misfit(f"cannot join shapes {listed}", "give its inputs the same shape")
        return tuple(map(max, axes))


class Add(Elementwise):
    """The sum of its inputs."""


class Multiply(Elementwise):
    """The product of its inputs."""


class Average(Elementwise):
    """The mean of its inputs."""

    def ending(self, *incoming: str) -> str:
        return incoming[0] if len(set(incoming)) == 1 else "linear"


class Concatenate(Layer):
    """Its inputs, side by side."""

    merges = True

    axis: int = -1
    """The axis to join along."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        axis = self.find_axis(self.axis, shapes[0])
        if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
            listed = " and ".join(map(str, shapes))
            raise self.misfit(f"cannot join shapes {listed}", "all other axes must be equal")
        return (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])

    def ending(self, *incoming: str) -> str:
        return "sigmoid" if set(incoming) == {"sigmoid"} else "linear"


def add(inputs: Sequence[Tensor], **arguments: Any) -> Tensor:
    return Add(**arguments)(inputs)


def multiply(inputs: Sequence[Tensor], **arguments: Any) -> Tensor:
    return Multiply(**arguments)(inputs)


def average(inputs: Sequence[Tensor], **arguments: Any) -> Tensor:
    return Average(**arguments)(inputs)


def concatenate(inputs: Sequence[Tensor], axis: int = -1, **arguments: Any) -> Tensor:
    return Concatenate(axis, **arguments)(inputs)
