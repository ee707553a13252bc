"""A model's layers as one torch module."""

from collections.abc import Collection, Iterable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from seqdsl.layers.base import Layer, Sizes
from seqdsl.layers.graph import Graph
from seqdsl.nn.activation import Activated
from seqdsl.nn.base import Module, module_for
from seqdsl.nn.initializers import first_values
from seqdsl.nn.noise import Noise, Noisy
from seqdsl.regularizers import Regularizer
from seqdsl.spec.shapes import Shapes


class Pass(NamedTuple):
    """Everything that one run of the network computed."""

    values: list[Tensor]
    """The inputs, then the result of each call."""
    logits: dict[int, Tensor]
    """What the activation received, for the values where that was asked for."""
    penalties: list[Tensor]
    """Those on activity, which depend on the rows."""


class Network(nn.Module):
    """Takes a tensor for each input, and gives what Keras would."""

    def __init__(self, graph: Graph, shapes: Shapes, rng: np.random.Generator) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_module(layer, shapes, rng) for layer in graph.layers)
        self.names = [str(graph.names[layer]) for layer in graph.layers]
        tensors = (*graph.inputs, *(call.result for call in graph.calls))
        places = {tensor: place for place, tensor in enumerate(tensors)}
        self.calls: list[tuple[Module, list[int]]] = [
            (layer.module, [places[source] for source in sources])
            for layer, sources, _ in graph.calls
        ]
        self.outputs = [places[output] for output in graph.outputs]
        self.shapes: list[Sizes] = [shapes.tensors[tensor] for tensor in tensors]
        self.input_shapes = self.shapes[: len(graph.inputs)]

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        values = self.run(inputs).values
        outputs = tuple(values[place] for place in self.outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def run(
        self,
        inputs: Sequence[Tensor],
        noise: Iterable[Tensor] = (),
        logits_of: Collection[int] = (),
    ) -> Pass:
        done, noise = Pass(list(inputs), {}, []), iter(noise)
        for module, sources in self.calls:
            given, place = [done.values[source] for source in sources], len(done.values)
            if place in logits_of and isinstance(module, Activated):
                done.logits[place] = module.before_activation(*given)
                y = module.activate(done.logits[place])
            elif isinstance(module, Noisy):
                y = module(*given, next(noise, None))
            else:
                y = module(*given)
            if regularizer := getattr(module.layer, "activity_regularizer", None):
                done.penalties.append(_penalty(regularizer, y) / len(y))
            done.values.append(y)
        return done

    def noises(self) -> list[Noise]:
        """What `run` takes as `noise`, in order."""
        return [
            module.noise(self.shapes[sources[0]])
            for module, sources in self.calls
            if isinstance(module, Noisy)
        ]

    def products(self) -> int:
        """About how many multiplications a row takes: each kernel, at each place it is applied."""
        return sum(
            prod(shape[:-1]) * prod(module.declared["kernel"].shape)
            for (module, _), shape in zip(
                self.calls, self.shapes[len(self.input_shapes) :], strict=True
            )
            if "kernel" in module.declared
        )

    def parts(self) -> list[tuple[str, Module]]:
        modules = [module for module in self.layers if isinstance(module, Module)]
        return list(zip(self.names, modules, strict=True))

    def weight_penalties(self) -> list[Tensor]:
        return [
            _penalty(weight.regularizer, getattr(module, name))
            for _, module in self.parts()
            for name, weight in module.declared.items()
            if weight.regularizer and module.layer.trainable
        ]


def _module(layer: Layer, shapes: Shapes, rng: np.random.Generator) -> Module:
    """The layer's module: a new one, or the one that it has from this or another model."""
    module: Module | None = layer.module
    wanted = shapes.weights[layer]
    if module is None:
        module = module_for(layer.alone(), shapes.received[layer])
        module.set_weights([first_values(w.initializer, w.shape, rng) for w in wanted.values()])
    elif [w.shape for w in module.declared.values()] != [w.shape for w in wanted.values()]:
        message = f"has weights for other inputs than {shapes.received[layer][0]}"
        raise layer.misfit(message, "use new layers for data of another shape")
    # A layer is mutable: it may have been frozen since.
    module.layer, module.declared = layer.alone(), wanted
    layer.module = module.requires_grad_(layer.trainable)
    return module


def _penalty(regularizer: Regularizer, x: Tensor) -> Tensor:
    l1, l2 = getattr(regularizer, "l1", 0.0), getattr(regularizer, "l2", 0.0)
    if l1 and l2:
        return l1 * x.abs().sum() + l2 * x.square().sum()
    return l1 * x.abs().sum() if l1 else l2 * x.square().sum()
