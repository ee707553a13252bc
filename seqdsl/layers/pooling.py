"""Layers that summarise a window, or a whole sequence or image, channel by channel."""

from dataclasses import KW_ONLY
from typing import ClassVar, Literal

from seqdsl.layers.base import Sizes
from seqdsl.layers.convolution import Spatial
from seqdsl.vocabulary.values import Pair, Shape, Single

Summary = Literal["max", "average"]


class Pooling(Spatial, abstract=True):
    """Summarises each place of a window."""

    summary: ClassVar[Summary]

    pool_size: Shape
    """The window."""
    strides: Shape | None = None
    """How far the window moves; by default its own size."""
    padding: Literal["valid", "same"] = "valid"
    """Leave out, or keep, windows that reach past the edge."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        places = self.slide(shapes[0], self.pool_size, self.strides or self.pool_size, self.padding)
        return (*places, shapes[0][-1])


class MaxPooling1D(Pooling):
    """The largest value in each window of steps."""

    rank, summary = 1, "max"

    pool_size: Single = Single((2,))
    strides: Single | None = None


class MaxPooling2D(Pooling):
    """The largest value in each window of pixels."""

    rank, summary = 2, "max"

    pool_size: Pair = Pair((2, 2))
    strides: Pair | None = None


class AveragePooling1D(Pooling):
    """The mean of each window of steps."""

    rank, summary = 1, "average"

    pool_size: Single
    strides: Single | None = None


class AveragePooling2D(Pooling):
    """The mean of each window of pixels."""

    rank, summary = 2, "average"

    pool_size: Pair
    strides: Pair | None = None


class GlobalPooling(Spatial, abstract=True):
    """Summarises each channel of a whole row."""

    summary: ClassVar[Summary]

    _: KW_ONLY
    keepdims: bool = False
    """Keep the summarised axes, with size 1."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        ones = (1,) * len(self.extent(shapes[0]))
        return (*ones, shapes[0][-1]) if self.keepdims else shapes[0][-1:]


class GlobalMaxPooling1D(GlobalPooling):
    """Each channel's largest value over all steps."""

    rank, summary = 1, "max"


class GlobalMaxPooling2D(GlobalPooling):
    """Each channel's largest value over all pixels."""

    rank, summary = 2, "max"


class GlobalAveragePooling1D(GlobalPooling):
    """Each channel's mean over all steps."""

    rank, summary = 1, "average"


class GlobalAveragePooling2D(GlobalPooling):
    """Each channel's mean over all pixels."""

    rank, summary = 2, "average"
