"""Layers that slide a window over a sequence or an image. Channels come last."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import ClassVar, Literal

from seqdsl.errors import Problem
from seqdsl.layers.base import Layer, Sizes, Weight
from seqdsl.layers.core import Linear
from seqdsl.vocabulary.values import Count, Pair, Shape, Single


class Spatial(Layer, abstract=True):
    """A layer over steps (rank 1) or pixels (rank 2)."""

    rank: ClassVar[int]

    _: KW_ONLY
    data_format: Literal["channels_last"] = "channels_last"
    """The one layout that there is."""

    def extent(self, shape: Sizes) -> Sizes:
        axes = "(steps, channels)" if self.rank == 1 else "(height, width, channels)"
        self.need_rank(shape, self.rank + 1, axes)
        return shape[:-1]

    def slide(self, shape: Sizes, window: Sizes, strides: Sizes, padding: str) -> Sizes:
        """The number of places that the window takes along each axis."""
        room = self.extent(shape)
        if padding == "valid":
            room = tuple(size - span + 1 for size, span in zip(room, window, strict=True))
        if min(room) < 1:
            help = 'use a smaller window, or padding="same"'
            raise self.misfit(f"has a window of {tuple(window)} for rows of shape {shape}", help)
        return tuple(-(-size // stride) for size, stride in zip(room, strides, strict=True))


class Convolution(Spatial, Linear, abstract=True):
    """Applies each filter at every place of a window."""

    filters: Count
    """The channels of the output."""
    kernel_size: Shape
    """The window."""
    strides: Shape
    """How far the window moves."""
    padding: Literal["valid", "same"] = "valid"
    """None, or zeros so that the output has `ceil(size / strides)` places."""
    _: KW_ONLY
    dilation_rate: Shape
    """The spacing of the window's taps."""

    @property
    def window(self) -> Sizes:
        taps = zip(self.kernel_size, self.dilation_rate, strict=True)
        return tuple((count - 1) * spacing + 1 for count, spacing in taps)

    def problems(self) -> Iterator[Problem]:
        if max(self.strides) > 1 and max(self.dilation_rate) > 1:
            yield Problem("strides and dilation_rate cannot both exceed 1", "keep one", self)

    def output_shape(self, *shapes: Sizes) -> Sizes:
        return (*self.slide(shapes[0], self.window, self.strides, self.padding), self.filters)

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        return self.kernel_and_bias((*self.kernel_size, shapes[0][-1], self.filters))


class Conv1D(Convolution):
    """A convolution over rows of shape (steps, channels)."""

    rank = 1

    kernel_size: Single
    strides: Single = Single((1,))
    padding: Literal["valid", "same", "causal"] = "valid"  # type: ignore[assignment]
    """None; zeros at both ends; or zeros at the start, so that no step sees a later one."""
    _: KW_ONLY
    dilation_rate: Single = Single((1,))


class Conv2D(Convolution):
    """A convolution over rows of shape (height, width, channels)."""

    rank = 2

    kernel_size: Pair
    strides: Pair = Pair((1, 1))
    _: KW_ONLY
    dilation_rate: Pair = Pair((1, 1))
