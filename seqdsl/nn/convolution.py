"""Convolution and pooling. A sequence is treated as an image one pixel high.

Rows are channels-last, as in Keras. Permuting them gives torch's axis order without a copy, in the
memory layout that its kernels run fastest on.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from seqdsl.layers import convolution, pooling
from seqdsl.nn.activation import Activated
from seqdsl.nn.base import Module, module_for


def _as_image(x: Tensor) -> Tensor:
    return (x.unsqueeze(1) if x.dim() == 3 else x).permute(0, 3, 1, 2)


def _as_rows(image: Tensor, rank: int) -> Tensor:
    rows = image.permute(0, 2, 3, 1)
    return rows.squeeze(1) if rank == 1 else rows


def _pair(sizes: Sequence[int]) -> list[int]:
    return [1, *sizes][-2:]


def _margins(
    image: Tensor, window: Sequence[int], strides: Sequence[int], padding: str
) -> list[int]:
    """Left, right, top and bottom, as `F.pad` lists them. An odd one goes at the end."""
    margins: list[int] = []
    for size, span, stride in zip(image.shape[2:], _pair(window), _pair(strides), strict=True):
        total = max(span - (size % stride or stride), 0)
        ends = {"valid": [0, 0], "causal": [span - 1, 0], "same": [total // 2, total - total // 2]}
        margins = ends[padding] + margins
    return margins


@module_for.register(convolution.Convolution)
class Convolution(Activated):
    """`[N, ..., channels]` to `[N, ..., filters]`; the kernel is `[..., channels, filters]`."""

    layer: convolution.Convolution
    kernel: Tensor

    def before_activation(self, x: Tensor) -> Tensor:
        layer, image = self.layer, _as_image(x)
        left, right, top, bottom = _margins(image, layer.window, layer.strides, layer.padding)
        if (left, top) != (right, bottom):
            image, left, top = F.pad(image, (left, right, top, bottom)), 0, 0
        kernel = (self.kernel.unsqueeze(0) if layer.rank == 1 else self.kernel).permute(3, 2, 0, 1)
        # With one channel the image's own layout is ambiguous, and the kernel's decides.
        kernel = kernel.clone(memory_format=torch.channels_last)
        bias = getattr(self, "bias", None)
        y = F.conv2d(
            image, kernel, bias, _pair(layer.strides), (top, left), _pair(layer.dilation_rate)
        )
        return _as_rows(y, layer.rank)


@module_for.register(pooling.Pooling)
class Pooling(Module):
    """The maximum or mean of each window. Padding counts toward neither."""

    layer: pooling.Pooling

    def forward(self, x: Tensor) -> Tensor:
        layer, image = self.layer, _as_image(x)
        window, strides = _pair(layer.pool_size), _pair(layer.strides or layer.pool_size)
        margins = _margins(image, window, strides, layer.padding)
        pool, fill = (F.max_pool2d, -math.inf) if layer.summary == "max" else (F.avg_pool2d, 0.0)
        y = pool(F.pad(image, margins, value=fill) if any(margins) else image, window, strides)
        if layer.summary == "average" and any(margins):
            inside = F.pad(image.new_ones(1, 1, *image.shape[2:]), margins)
            y = y / pool(inside, window, strides)
        return _as_rows(y, layer.rank)


@module_for.register(pooling.GlobalPooling)
class GlobalPooling(Module):
    """The maximum or mean of each channel."""

    layer: pooling.GlobalPooling

    def forward(self, x: Tensor) -> Tensor:
        summarise = torch.amax if self.layer.summary == "max" else torch.mean
        return summarise(x, tuple(range(1, x.dim() - 1)), self.layer.keepdims)
