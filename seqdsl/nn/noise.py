"""Layers that disturb training. The noise comes in as an argument, so they can be traced."""

from torch import Tensor

from seqdsl import layers
from seqdsl.layers.base import Sizes
from seqdsl.nn.base import Module, Noise, module_for


class Noisy(Module):
    def disturb(self, x: Tensor, noise: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        if not self.training:
            return x
        if noise is None:  # As a plain torch module, outside `fit`.
            noise = self.noises(x.shape[1:])[0].draw((len(x),), x.device, None)
        return self.disturb(x, noise)


@module_for.register(layers.Dropout)
class Dropout(Noisy):
    """`x * mask / (1 - rate)`."""

    layer: layers.Dropout

    def noises(self, shape: Sizes) -> list[Noise]:
        return [Noise(shape, 1 - self.layer.rate)]

    def disturb(self, x: Tensor, noise: Tensor) -> Tensor:
        return x * (noise.to(x.dtype) * (1 / (1 - self.layer.rate)))


@module_for.register(layers.GaussianNoise)
class GaussianNoise(Noisy):
    """`x + stddev * noise`."""

    layer: layers.GaussianNoise

    def noises(self, shape: Sizes) -> list[Noise]:
        return [Noise(shape, None)]

    def disturb(self, x: Tensor, noise: Tensor) -> Tensor:
        return x + noise * self.layer.stddev


@module_for.register(layers.RowMixing)
class RowMixing(Noisy):
    """`x + |stddev * noise| * (the row before - x)`: mixup (Zhang et al., 2018) of inputs alone."""

    layer: layers.RowMixing

    def noises(self, shape: Sizes) -> list[Noise]:
        return [Noise((1,) * len(shape), None)]

    def disturb(self, x: Tensor, noise: Tensor) -> Tensor:
        return x + (noise.abs() * self.layer.stddev) * (x.roll(1, 0) - x)
