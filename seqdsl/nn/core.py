"""Linear maps, look-ups and changes of shape."""

import torch
import torch.nn.functional as F
from torch import Tensor

from seqdsl import layers
from seqdsl.nn.activation import Activated, activate
from seqdsl.nn.base import Module, module_for


@module_for.register(layers.Dense)
class Dense(Activated):
    """`x @ kernel + bias`: `[..., in]` to `[..., units]`."""

    layer: layers.Dense
    kernel: Tensor
    bias: Tensor

    def before_activation(self, x: Tensor) -> Tensor:
        return _affine(x, self.kernel, self.bias if self.layer.use_bias else None)


@module_for.register(layers.Gated)
class Gated(Module):
    """`(x @ kernel + bias) * gate(x @ gate_kernel + gate_bias)`."""

    layer: layers.Gated
    kernel: Tensor
    bias: Tensor
    gate_kernel: Tensor
    gate_bias: Tensor

    def forward(self, x: Tensor) -> Tensor:
        gate = activate(self.layer.gate, _affine(x, self.gate_kernel, self.gate_bias))
        return _affine(x, self.kernel, self.bias) * gate


def _affine(x: Tensor, kernel: Tensor, bias: Tensor | None) -> Tensor:
    rows = x.flatten(0, -2)
    y = rows @ kernel if bias is None else torch.addmm(bias, rows, kernel)
    return y if x.dim() == 2 else y.view(*x.shape[:-1], y.shape[-1])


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
