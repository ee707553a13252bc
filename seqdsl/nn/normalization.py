"""Layers that bring values to a common scale."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn

from seqdsl import layers
from seqdsl.layers.base import Sizes
from seqdsl.layers.normalization import Standardizing
from seqdsl.nn.base import Module, along, module_for


@module_for.register(layers.Rescaling)
class Rescaling(Module):
    """`x * scale + offset`."""

    layer: layers.Rescaling

    def forward(self, x: Tensor) -> Tensor:
        scaled = x * self.layer.scale
        return scaled + self.layer.offset if self.layer.offset else scaled


class Affine(Module):
    layer: Standardizing
    gamma: Tensor
    beta: Tensor

    def rescale(self, centred: Tensor, factor: Tensor) -> Tensor:
        """`centred * factor * gamma + beta`."""
        axis = self.layer.axis
        y = centred * (factor * along(self.gamma, axis, centred) if self.layer.scale else factor)
        return y + along(self.beta, axis, y) if self.layer.center else y


@module_for.register(layers.LayerNormalization)
class LayerNormalization(Affine):
    """`(x - mean) / sqrt(variance + epsilon) * gamma + beta`, by each row's own statistics."""

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(self.layer.axis, keepdim=True)
        variance = (centred * centred).mean(self.layer.axis, keepdim=True)
        return self.rescale(centred, (variance + self.layer.epsilon).rsqrt())


@module_for.register(layers.BatchNormalization)
class BatchNormalization(Affine):
    """The same by the batch's statistics in training, and by their moving averages otherwise."""

    layer: layers.BatchNormalization
    moving_mean: Tensor
    moving_variance: Tensor
    moving = ("moving_mean", "moving_variance")
    pool: Callable[[Tensor], Tensor] | None = None
    """Where processes share a batch: from a mean over this one's rows to the mean over all."""

    def forward(self, x: Tensor) -> Tensor:
        axis, epsilon, news = self.layer.axis, self.layer.epsilon, 1 - self.layer.momentum
        if not (self.training and self.layer.trainable):
            factor = along((self.moving_variance + epsilon).rsqrt(), axis, x)
            return self.rescale(x - along(self.moving_mean, axis, x), factor)
        last = x.movedim(axis, -1)
        gamma, beta = getattr(self, "gamma", None), getattr(self, "beta", None)
        rows = last.flatten(0, -2)
        if self.pool:
            centred = rows - (mean := self.pool(rows.float().mean(0)))
            inverse = (self.pool((centred * centred).mean(0)) + epsilon).rsqrt()
            y = centred * (inverse if gamma is None else inverse * gamma)
            y = y if beta is None else y + beta
        else:
            y, mean, inverse = torch.native_batch_norm(
                rows, gamma, beta, None, None, True, 0.0, epsilon
            )
        variance = (inverse * inverse).reciprocal().detach() - epsilon
        # New tensors, not updates in place: a step hands them on as its state.
        self.moving_mean = self.moving_mean + (mean.detach() - self.moving_mean) * news
        self.moving_variance = self.moving_variance + (variance - self.moving_variance) * news
        return y.reshape(last.shape).movedim(-1, axis)


@module_for.register(layers.Normalization)
class Normalization(Module):
    """`(x - mean) / max(sqrt(variance), 1e-7)`."""

    layer: layers.Normalization
    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, layer: layers.Normalization, shapes: Sequence[Sizes]) -> None:
        super().__init__(layer, shapes)
        if layer.mean is not None:
            self.mean = nn.Buffer(torch.tensor(layer.mean), persistent=False)
            self.variance = nn.Buffer(torch.tensor(layer.variance), persistent=False)

    @property
    def is_adapted(self) -> bool:
        """Statistics that were set by hand count too."""
        fresh = not self.mean.any() and bool((self.variance == 1).all())
        return self.layer.mean is not None or bool(self.count) or not fresh

    def adapt(self, chunks: Iterable[Tensor]) -> None:
        """Chan's update in float64, which loses nothing when the mean is large."""
        count, mean, squares = 0, torch.zeros(()), torch.zeros(())
        for x in chunks:
            last = x[..., None] if self.layer.axis is None else x.movedim(self.layer.axis, -1)
            rows = last.flatten(0, -2).double()
            variance, centre = torch.var_mean(rows, 0, correction=0)
            shift, share = centre - mean, len(rows) / (count + len(rows))
            squares = squares + variance * len(rows) + shift * shift * count * share
            mean, count = mean + shift * share, count + len(rows)
        self.mean.copy_(mean.reshape(self.mean.shape))
        self.variance.copy_((squares / count).reshape(self.variance.shape))
        self.count.fill_(count)

    def forward(self, x: Tensor) -> Tensor:
        axis = self.layer.axis or -1
        spread = self.variance.sqrt().clamp(min=1e-7)
        return (x - along(self.mean, axis, x)) / along(spread, axis, x)
