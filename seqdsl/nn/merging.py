"""Layers that join several tensors."""

from functools import reduce

import torch
from torch import Tensor

from seqdsl import layers
from seqdsl.nn.base import Module, module_for


@module_for.register(layers.Add)
class Add(Module):
    def forward(self, *parts: Tensor) -> Tensor:
        return reduce(torch.add, parts)


@module_for.register(layers.Multiply)
class Multiply(Module):
    def forward(self, *parts: Tensor) -> Tensor:
        return reduce(torch.mul, parts)


@module_for.register(layers.Average)
class Average(Module):
    def forward(self, *parts: Tensor) -> Tensor:
        return reduce(torch.add, parts) / len(parts)


@module_for.register(layers.Concatenate)
class Concatenate(Module):
    layer: layers.Concatenate

    def forward(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, self.layer.axis)
