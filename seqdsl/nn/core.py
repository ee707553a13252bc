"""Linear maps, look-ups and changes of shape."""

import torch
import torch.nn.functional as F
from torch import Tensor

from seqdsl import layers
from seqdsl.nn.activation import Activated
from seqdsl.nn.base import Module, module_for


@module_for.register(layers.Dense)
class Dense(Activated):
    """`x @ kernel + bias`: `[..., in]` to `[..., units]`."""

    layer: layers.Dense
    kernel: Tensor
    bias: Tensor

    def before_activation(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        y = torch.addmm(self.bias, rows, self.kernel) if self.layer.use_bias else rows @ self.kernel
        return y if x.dim() == 2 else y.view(*x.shape[:-1], self.layer.units)


@module_for.register(layers.Embedding)
class Embedding(Module):
    """`embeddings[x]`: `[...]` to `[..., output_dim]`."""

    layer: layers.Embedding
    embeddings: Tensor

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            # ONNX would count a negative number from the end; past the end it is an error.
            x = x.masked_fill(x < 0, self.layer.input_dim)
        return F.embedding(x.long(), self.embeddings)


@module_for.register(layers.Flatten)
@module_for.register(layers.Reshape)
class Reshape(Module):
    """The same values in the layer's output shape."""

    def forward(self, x: Tensor) -> Tensor:
        return x.reshape(len(x), *self.layer.output_shape(tuple(x.shape[1:])))
