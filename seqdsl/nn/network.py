"""A model's layers as one torch module."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from math import prod
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from seqdsl.layers.base import Layer, Sizes, Weight
from seqdsl.layers.graph import Graph
from seqdsl.nn.base import Module, Noise, module_for
from seqdsl.nn.initializers import first_values
from seqdsl.regularizers import Regularizer
from seqdsl.spec.shapes import Shapes


class Pass(NamedTuple):
    """Everything that one run of the network computed."""

    values: list[Tensor]
    """The inputs, then the result of each call."""
    raw: dict[int, Tensor]
    """What a loss is taken from, for the values where that was asked for."""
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
        self._noises = [module.noises(self.shapes[sources[0]]) for module, sources in self.calls]

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        values = self.run(inputs).values
        outputs = tuple(values[place] for place in self.outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def run(
        self,
        inputs: Sequence[Tensor],
        noise: Iterable[Tensor] = (),
        for_loss: Mapping[int, bool] | None = None,
    ) -> Pass:
        """`for_loss` has the places that a loss reads, and for each whether it wants logits."""
        done, noise = Pass(list(inputs), {}, []), iter(noise)
        for (module, sources), wanted in zip(self.calls, self._noises, strict=True):
            given = [*(done.values[source] for source in sources), *islice(noise, len(wanted))]
            if for_loss and (place := len(done.values)) in for_loss:
                done.raw[place], y = module.for_loss(for_loss[place], *given)
            else:
                y = module(*given)
            if regularizer := getattr(module.layer, "activity_regularizer", None):
                done.penalties.append(_penalty(regularizer, y, 1 / len(y)))
            done.values.append(y)
        return done

    def noises(self) -> list[Noise]:
        """What `run` takes as `noise`, in order."""
        return [noise for wanted in self._noises for noise in wanted]

    def products(self) -> int:
        return sum(module.products(shape) for module, shape in self._results())

    def row_size(self) -> int:
        """How many values one row becomes on its way through."""
        inner = sum(getattr(module, "inner_size", 0) for module, _ in self.calls)
        return inner + sum(map(prod, self.shapes))

    def _results(self) -> Iterable[tuple[Module, Sizes]]:
        shapes = self.shapes[len(self.input_shapes) :]
        return [(module, shape) for (module, _), shape in zip(self.calls, shapes, strict=True)]

    def parts(self) -> list[tuple[str, Module]]:
        modules = [module for module in self.layers if isinstance(module, Module)]
        return list(zip(self.names, modules, strict=True))

    def weight_penalties(self) -> list[Tensor]:
        return [
            _penalty(
                weight.regularizer, getattr(module, name), getattr(module, f"{name}_shares", 1)
            )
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
        module.set_weights([_first(weight, rng) for weight in wanted.values()])
    elif [w.shape for w in module.declared.values()] != [w.shape for w in wanted.values()]:
        message = f"has weights for other inputs than {shapes.received[layer][0]}"
        raise layer.misfit(message, "use new layers for data of another shape")
    # A layer is mutable: it may have been frozen since.
    module.layer, module.declared = layer.alone(), wanted
    layer.module = module.requires_grad_(layer.trainable)
    return module


def _first(weight: Weight, rng: np.random.Generator) -> Any:
    members, shape = weight.shape[: weight.stacked], weight.shape[weight.stacked :]
    drawn = [first_values(weight.initializer, shape, rng) for _ in range(prod(members))]
    return np.reshape(drawn, weight.shape)


def _penalty(regularizer: Regularizer, x: Tensor, shares: Tensor | float) -> Tensor:
    """`shares` is what each part of `x` counts for."""

    def total(terms: Tensor, factor: float) -> Tensor:
        if isinstance(shares, Tensor):
            return (terms * (shares * factor)).sum()
        return terms.sum() * (shares * factor)

    l1, l2 = (float(getattr(regularizer, name, 0.0)) for name in ("l1", "l2"))
    if l1 and l2:
        return total(x.abs(), l1) + total(x.square(), l2)
    return total(x.abs(), l1) if l1 else total(x.square(), l2)
