"""What every layer's module has.

A module's `forward` is traced for export and for the fast engines, so it keeps to four rules: no
Python branch on data, no `.item()`, no random operator, and no operator that mutates its input.
"""

from collections.abc import Mapping, Sequence
from functools import reduce, singledispatch
from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from seqdsl.errors import InputError
from seqdsl.layers.base import Layer, Sizes, Weight


class Noise(NamedTuple):
    """What one call of a layer needs for each row: true with chance `keep`, or else normal."""

    shape: Sizes
    keep: float | None

    def draw(self, rows: Sizes, device: torch.device, source: torch.Generator | None) -> Tensor:
        shape = (*rows, *self.shape)
        if self.keep is None:
            return torch.randn(shape, device=device, generator=source)
        return torch.rand(shape, device=device, generator=source) < self.keep


class Module(nn.Module):
    """Holds the weights that its layer declares, as attributes of the same names."""

    moving: tuple[str, ...] = ()
    """The buffers that `forward` replaces in training."""

    def __init__(self, layer: Any, shapes: Sequence[Sizes]) -> None:
        super().__init__()
        self.layer = layer
        self.declared = layer.declare_weights(*shapes)
        for name, weight in self.declared.items():
            values = torch.from_numpy(np.zeros(weight.shape, np.float32))
            setattr(self, name, nn.Parameter(values) if weight.trainable else nn.Buffer(values))
            if weight.penalties:
                setattr(self, f"{name}_shares", nn.Buffer(_shares(weight), persistent=False))

    def noises(self, shape: Sizes) -> list[Noise]:
        """What `forward` takes after its input, for rows of this shape."""
        return []

    def gives_logits(self, activation: str) -> bool:
        """Whether its last step is this activation, so that `for_loss` can leave that out."""
        return False

    def for_loss(self, logits: bool, *given: Tensor) -> tuple[Tensor, Tensor]:
        """What a loss is taken from when this is a last layer, and the layer's output."""
        y = self(*given)
        return y, y

    def products(self, shape: Sizes) -> int:
        """About how many multiplications a row takes, if its output has this shape."""
        kernels = [weight for name, weight in self.declared.items() if "kernel" in name]
        return prod(shape[:-1]) * sum(prod(weight.shape) for weight in kernels)

    def extra_repr(self) -> str:
        return ", ".join(self.layer.written_arguments())

    def named_weights(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in self.declared}

    def get_weights(self) -> list[NDArray[Any]]:
        return copy_out(self.named_weights())

    def set_weights(self, arrays: Sequence[ArrayLike]) -> None:
        copy_in(self.named_weights(), arrays)


def _shares(weight: Weight) -> Tensor:
    """An ensemble's loss is the mean over its members, and so is their penalty."""
    shares = reduce(np.multiply.outer, [np.divide(each, len(each)) for each in weight.penalties])
    return (
        torch.tensor(shares).float().view(*shares.shape, *[1] * (len(weight.shape) - shares.ndim))
    )


@singledispatch
def module_for(layer: Layer, shapes: Sequence[Sizes]) -> Module:
    """A new module for a layer. Each module class registers itself for its declaration."""
    raise NotImplementedError(f"{layer.title()} has no module")


def copy_out(weights: Mapping[str, Tensor]) -> list[NDArray[Any]]:
    return [weight.numpy(force=True).copy() for weight in weights.values()]


def copy_in(weights: Mapping[str, Tensor], arrays: Sequence[ArrayLike]) -> None:
    """Set all of the weights, or none."""
    if len(arrays) != len(weights):
        raise InputError(f"there are {len(weights)} weights, but {len(arrays)} arrays were given")
    given = [np.asarray(array, np.float32) for array in arrays]
    for (name, weight), values in zip(weights.items(), given, strict=True):
        if weight.shape != values.shape:
            raise InputError(f"{name} has shape {tuple(weight.shape)}, not {tuple(values.shape)}")
    for weight, values in zip(weights.values(), given, strict=True):
        # Through numpy where possible: torch would start its threads for the copy.
        if weight.is_cpu:
            weight.detach().numpy()[...] = values
        else:
            weight.detach().copy_(torch.tensor(values))


def along(values: Tensor, axis: int, x: Tensor) -> Tensor:
    """One value for each place on an axis of `x`, shaped to broadcast against it."""
    return values.reshape(-1, *[1] * (x.dim() - 1 - axis % x.dim()))
