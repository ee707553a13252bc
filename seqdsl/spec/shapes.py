"""Infers the shape of every tensor, and so of every weight."""

from collections import Counter
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from seqdsl.errors import DeclarationError, Problem
from seqdsl.layers.base import Layer, Sizes, Tensor, Weight
from seqdsl.layers.graph import Graph

MOST_PARAMETERS = 200_000_000
MOST_VALUES_IN_A_ROW = 100_000_000


class Shapes(NamedTuple):
    """What could be inferred. Tensors and layers behind an unknown shape are absent."""

    tensors: dict[Tensor, Sizes]
    received: dict[Layer, tuple[Sizes, ...]]
    weights: dict[Layer, dict[str, Weight]]
    problems: list[Problem]

    def parameters(self, layer: Layer) -> int:
        return sum(prod(weight.shape) for weight in self.weights[layer].values())


class Unreadable(Layer, abstract=True):
    """Stands in a spec for a layer whose error is already reported."""

    def ending(self, *incoming: str) -> str:
        return "unknown"


def declared_inputs(graph: Graph) -> list[Sizes | None]:
    """Each input's shape as the model states it: in its `Input`, or on a layer that reads it."""
    stated = {call.sources[0]: call.layer.input_shape for call in reversed(graph.calls)}
    return [entry.shape or stated.get(entry) for entry in graph.inputs]


def infer_shapes(graph: Graph, rows: Sequence[Sizes | None] | None = None) -> Shapes:
    """`rows` are the shapes of the data's rows; without them, what the model states is used."""
    shapes = Shapes({}, {}, {}, list(_repeated_names(graph)))
    for entry, shape in zip(graph.inputs, rows or declared_inputs(graph), strict=True):
        if shape is not None:
            shapes.tensors[entry] = tuple(shape)
            if entry.shape and entry.shape != shape:
                shapes.problems.append(_misstated(entry, "shape", entry.shape, shape))
    parameters = 0
    for layer, sources, result in graph.calls:
        if isinstance(layer, Unreadable) or not all(x in shapes.tensors for x in sources):
            continue
        is_new = layer not in shapes.weights
        try:
            shapes.tensors[result] = _apply(layer, [shapes.tensors[x] for x in sources], shapes)
        except DeclarationError as error:
            shapes.problems.extend(error.problems)
            continue
        parameters += shapes.parameters(layer) if is_new else 0
        if parameters > MOST_PARAMETERS or prod(shapes.tensors[result]) > MOST_VALUES_IN_A_ROW:
            message = (
                f"the model is too large: it may have {MOST_PARAMETERS:,} parameters, "
                f"and a layer may give {MOST_VALUES_IN_A_ROW:,} values a row"
            )
            shapes.problems.append(Problem(message, "use fewer units", layer))
            break
    return shapes


def _apply(layer: Layer, received: Sequence[Sizes], shapes: Shapes) -> Sizes:
    if layer.input_shape and layer.input_shape != received[0]:
        shapes.problems.append(_misstated(layer, "input_shape", layer.input_shape, received[0]))
    shape = tuple(layer.output_shape(*received))
    weights = layer.declare_weights(*received)
    first = shapes.received.setdefault(layer, tuple(received))
    if shapes.weights.setdefault(layer, weights) != weights:
        help = "a shared layer needs inputs of one width"
        raise layer.misfit(f"receives both {first[0]} and {received[0]}", help)
    return shape


def _misstated(word: Layer | Tensor, argument: str, stated: Sizes, real: Sizes) -> Problem:
    def spell(shape: Sizes) -> str:
        return f"{shape[0]} wide" if len(shape) == 1 else f"of shape {tuple(shape)}"

    message = f"{type(word).__name__} expects rows {spell(stated)}, but they are {spell(real)}"
    return Problem(
        message,
        f"write {real[0] if len(real) == 1 else tuple(real)}, or leave it out to have it inferred",
        word,
        argument,
    )


def _repeated_names(graph: Graph) -> list[Problem]:
    counts = Counter(graph.names.values())
    last = {name: layer for layer, name in graph.names.items() if counts[name] > 1}
    return [
        Problem(f"several layers are named {name!r}", "give each its own name", layer, "name")
        for name, layer in last.items()
    ]
