"""Layers that disturb training. The noise comes in as an argument, so they can be traced."""

from typing import NamedTuple

import torch
from torch import Tensor

from seqdsl import layers
from seqdsl.layers.base import Sizes
from seqdsl.nn.base import Module, module_for


class Noise(NamedTuple):
    """What one call of a layer needs for each row: true with chance `keep`, or else normal."""

    shape: Sizes
    keep: float | None

    def draw(self, rows: Sizes, device: torch.device, source: torch.Generator | None) -> Tensor:
        shape = (*rows, *self.shape)
        if self.keep is None:
            return torch.randn(shape, device=device, generator=source)
        return torch.rand(shape, device=device, generator=source) < self.keep


class Noisy(Module):
    def noise(self, shape: Sizes) -> Noise:
        raise NotImplementedError

    def disturb(self, x: Tensor, noise: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        if not self.training:
            return x
        if noise is None:  # As a plain torch module, outside `fit`.
            noise = self.noise(tuple(x.shape)).draw((), x.device, None)
        return self.disturb(x, noise)


@module_for.register(layers.Dropout)
class Dropout(Noisy):
    """`x * mask / (1 - rate)`."""

    layer: layers.Dropout

    def noise(self, shape: Sizes) -> Noise:
        return Noise(shape, 1 - self.layer.rate)

    def disturb(self, x: Tensor, noise: Tensor) -> Tensor:
        return x * (noise.to(x.dtype) * (1 / (1 - self.layer.rate)))


@module_for.register(layers.GaussianNoise)
class GaussianNoise(Noisy):
    """`x + stddev * noise`."""

    layer: layers.GaussianNoise

    def noise(self, shape: Sizes) -> Noise:
        return Noise(shape, None)

    def disturb(self, x: Tensor, noise: Tensor) -> Tensor:
        return x + noise * self.layer.stddev
