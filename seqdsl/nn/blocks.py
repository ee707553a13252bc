"""Layers that are made of other layers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from seqdsl import layers
from seqdsl.layers.base import Sizes
from seqdsl.layers.blocks import Block as Declaration
from seqdsl.nn.base import Module, Noise, along, module_for
from seqdsl.nn.network import Network


class _Chain(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, logits: bool, x: Tensor, *noise: Tensor) -> tuple[Tensor, Tensor]:
        (last,) = self.network.outputs
        done = self.network.run([x], noise, {last: logits})
        return done.raw[last], done.values[last]


class Block(Module):
    """Runs a chain of modules on the block's own weights."""

    def __init__(self, layer: Declaration, shapes: Sequence[Sizes]) -> None:
        super().__init__(layer, shapes)
        network = Network(*layer.inside(shapes[0]), np.random.default_rng(0))
        # In a tuple, so that its stand-in weights do not count as the block's.
        self._chain = (_Chain(network),)
        self._paths = [
            f"network.layers.{position}.{name}"
            for position, (_, module) in enumerate(network.parts())
            for name in module.declared
        ]
        self.inner_size = network.row_size()

    @property
    def network(self) -> Network:
        return self._chain[0].network

    def noises(self, shape: Sizes) -> list[Noise]:
        return self.network.noises()

    def products(self, shape: Sizes) -> int:
        return self.network.products()

    def run(self, logits: bool, weights: Sequence[Tensor], *given: Tensor) -> tuple[Tensor, Tensor]:
        swapped = dict(zip(self._paths, weights, strict=True))
        chain = self._chain[0].train(self.training)
        raw, y = functional_call(chain, swapped, (logits, *given), tie_weights=False)
        return raw, y


@module_for.register(layers.Residual)
class Residual(Block):
    """`x + layers(x)`."""

    def forward(self, x: Tensor, *noise: Tensor) -> Tensor:
        return x + self.run(False, list(self.named_weights().values()), x, *noise)[1]


@module_for.register(layers.Ensemble)
class Ensemble(Block):
    """The chain on each member's weights, as batched operators."""

    layer: layers.Ensemble

    def __init__(self, layer: layers.Ensemble, shapes: Sequence[Sizes]) -> None:
        super().__init__(layer, shapes)
        self.inner_size *= layer.members
        factors = torch.tensor(layer.for_each_member(layer.noise)).float()
        self.noise_factors = nn.Buffer(factors, persistent=False)

    def noises(self, shape: Sizes) -> list[Noise]:
        inner = super().noises(shape)
        return [each._replace(shape=(self.layer.members, *each.shape)) for each in inner]

    def products(self, shape: Sizes) -> int:
        return self.layer.members * super().products(shape)

    def gives_logits(self, activation: str) -> bool:
        last = self.network.calls[-1][0]
        return not isinstance(last, Ensemble) and last.gives_logits(activation)

    def for_loss(self, logits: bool, *given: Tensor) -> tuple[Tensor, Tensor]:
        """Each member's own, `[N, members, ...]`, and their mean."""
        members, (x, *noise) = self.layer.members, given
        if self.training and not noise:  # As a plain torch module, outside `fit`.
            noise = [each.draw((len(x),), x.device, None) for each in self.noises(x.shape[1:])]
        # Noise is alike everywhere, so its axes can be relabelled instead of moved.
        noise = [each.reshape(members, len(x), *each.shape[2:]) for each in noise]
        noise = [
            each * along(self.noise_factors, 0, each) if each.is_floating_point() else each
            for each in noise
        ]

        def member(weights: list[Tensor], *given: Tensor) -> tuple[Tensor, Tensor]:
            raw, y = self.run(logits, weights, *given)
            return raw if logits else y, y

        raw, y = vmap(member)(
            list(self.named_weights().values()), x.expand(members, *x.shape), *noise
        )
        return torch.transpose(raw, 0, 1), y.mean(0)

    def forward(self, x: Tensor, *noise: Tensor) -> Tensor:
        return self.for_loss(False, x, *noise)[1]
