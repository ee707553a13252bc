"""Layers that only rearrange a row."""

from collections.abc import Sequence
from math import prod
from typing import Annotated

from seqdsl.layers.base import Sizes, Transparent
from seqdsl.vocabulary.values import Rule

_Size = Annotated[int, Rule("a size, or -1", lambda size: size >= 1 or size == -1)]


class Flatten(Transparent):
    """Makes each row one vector."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        return (prod(shapes[0]),)


class Reshape(Transparent):
    """Gives each row another shape."""

    target_shape: Sequence[_Size]
    """The new shape. One size may be -1, for whatever is left."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        count = prod(shapes[0])
        rest = count // abs(prod(self.target_shape))
        shape = tuple(rest if size == -1 else size for size in self.target_shape)
        if not shape or prod(shape) != count or self.target_shape.count(-1) > 1:
            help = f"give sizes whose product is {count}"
            raise self.misfit(f"cannot make {shapes[0]} {self.target_shape}", help, "target_shape")
        return shape
