"""Activation functions, with Keras's constants."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from seqdsl import layers
from seqdsl.activations import Function
from seqdsl.layers.activation import Nonlinearity
from seqdsl.nn.base import Module, module_for


def _hard_sigmoid(x: Tensor) -> Tensor:
    return F.relu6(x + 3) / 6


FUNCTIONS: dict[Function, Callable[[Tensor], Tensor]] = {
    Function.linear: lambda x: x,
    Function.relu: F.relu,
    Function.relu6: F.relu6,
    Function.leaky_relu: lambda x: F.leaky_relu(x, 0.2),
    Function.elu: F.elu,
    Function.selu: F.selu,
    Function.gelu: F.gelu,
    Function.silu: F.silu,
    Function.mish: lambda x: x * F.softplus(x).tanh(),
    Function.sigmoid: torch.sigmoid,
    Function.hard_sigmoid: _hard_sigmoid,
    Function.hard_silu: lambda x: x * _hard_sigmoid(x),
    Function.tanh: torch.tanh,
    Function.softmax: lambda x: x.softmax(-1),
    Function.log_softmax: lambda x: x.log_softmax(-1),
    Function.softplus: F.softplus,
    Function.softsign: lambda x: x / (1 + x.abs()),
    Function.exponential: torch.exp,
    Function.gaussian: lambda x: (-x.square()).exp(),
}


def activate(function: Function | Nonlinearity, x: Tensor) -> Tensor:
    match function:
        case Function():
            return FUNCTIONS[function](x)
        case layers.LeakyReLU():
            return F.leaky_relu(x, function.negative_slope)
        case layers.ELU():
            return F.elu(x, function.alpha)
        case layers.Softmax():
            return x.softmax(function.axis)
        case layers.ReLU(threshold=threshold, negative_slope=slope, max_value=cap):
            y = x * (x > threshold) if threshold else x.relu()
            y = y if cap is None else y.clamp(max=cap)
            return y - slope * (threshold - x).relu() if slope else y
    raise NotImplementedError(function)


@module_for.register(layers.Activation)
@module_for.register(Nonlinearity)
class Activated(Module):
    """`activation(before_activation(x))`, in two parts so that a loss can take the logits."""

    def before_activation(self, x: Tensor) -> Tensor:
        return x

    def activate(self, x: Tensor) -> Tensor:
        return activate(getattr(self.layer, "activation", self.layer), x)

    def gives_logits(self, activation: str) -> bool:
        return bool(self.layer.ending("linear") == activation)

    def for_loss(self, logits: bool, *given: Tensor) -> tuple[Tensor, Tensor]:
        y = self.activate(before := self.before_activation(*given))
        return before if logits else y, y

    def forward(self, x: Tensor) -> Tensor:
        return self.activate(self.before_activation(x))


@module_for.register(layers.PReLU)
class PReLU(Module):
    """`max(x, 0) + alpha * min(x, 0)`."""

    alpha: Tensor

    def forward(self, x: Tensor) -> Tensor:
        return x.relu() - self.alpha * (-x).relu()
