"""Layers that are made of other layers."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from functools import reduce
from itertools import cycle, islice
from typing import Annotated

from seqdsl.activations import Function
from seqdsl.errors import Problem, raise_problems
from seqdsl.initializers import GlorotUniform, Zeros
from seqdsl.layers.base import Input, Layer, Sizes, Tensor, Weight
from seqdsl.layers.graph import MOST_CALLS, Graph
from seqdsl.spec.shapes import Shapes, infer_shapes
from seqdsl.vocabulary.values import Count, NonNegative, Rule, Spliced
from seqdsl.vocabulary.word import Word

_DEEPEST = 3


class Block(Layer, abstract=True):
    """A chain of layers whose weights are the block's own."""

    layers: Sequence[Layer]
    """The chain. Layers that keep statistics, such as BatchNormalization, cannot be in it."""

    def inside(self, shape: Sizes) -> tuple[Graph, Shapes]:
        """The chain, made of copies, on rows of this shape."""
        entry, copies = Input(shape), [layer.alone() for layer in self.layers]
        last: Tensor = entry
        for layer in copies:
            last = layer(last)
        graph = Graph([entry], [last])
        shapes = infer_shapes(graph)
        originals: dict[object, Layer] = dict(zip(copies, self.layers, strict=True))
        raise_problems(p._replace(subject=originals.get(p.subject, self)) for p in shapes.problems)
        return graph, shapes

    def size(self) -> int:
        return sum(layer.size() if isinstance(layer, Block) else 1 for layer in self.layers)

    def depth(self) -> int:
        return 1 + max((x.depth() for x in self.layers if isinstance(x, Block)), default=0)

    def problems(self) -> Iterator[Problem]:
        if not self.layers:
            yield Problem(f"{self.title()} needs layers", "give it a list of them", self, "layers")
        if self.size() > MOST_CALLS or self.depth() > _DEEPEST:
            message = f"a block may hold {MOST_CALLS:,} layers, nested {_DEEPEST} deep"
            yield Problem(message, "use fewer", self, "layers")
        if len(set(self.layers)) < len(self.layers):
            yield Problem("a block cannot share a layer", "write it out twice", self, "layers")
        for layer in self.layers:
            if (
                layer.merges
                or layer.keeps_statistics
                or getattr(layer, "activity_regularizer", None)
            ):
                message = f"this {layer.title()} cannot stand inside {self.title()}"
                yield Problem(message, "use LayerNormalization, or the functional Model", layer)

    def output_shape(self, *shapes: Sizes) -> Sizes:
        graph, inside = self.inside(shapes[0])
        return inside.tensors[graph.outputs[0]]

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        graph, inside = self.inside(shapes[0])
        return {
            f"{name}_{position}": weight._replace(trainable=weight.trainable and layer.trainable)
            for position, layer in enumerate(graph.layers)
            for name, weight in inside.weights[layer].items()
        }


class Residual(Block):
    """`x + layers(x)`."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        if (shape := super().output_shape(*shapes)) != shapes[0]:
            help = f"make its last layer {shapes[0][-1]} wide"
            raise self.misfit(f"cannot add rows of shape {shape} to its input's {shapes[0]}", help)
        return shape


class Ensemble(Block):
    """The mean of several copies of a chain. As a last layer, each trains on its own loss."""

    members: Count = 4
    """How many copies there are. They train side by side, in one step."""
    _: KW_ONLY
    penalties: Sequence[NonNegative] = (1,)
    """Factors on the regularizers of the chain's weights. The members take them in turn."""
    noise: Sequence[NonNegative] = (1,)
    """Likewise, factors on the `stddev` of its GaussianNoise and RowMixing layers."""

    def for_each_member(self, factors: Sequence[float]) -> tuple[float, ...]:
        return tuple(islice(cycle(factors), self.members))

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for name in ("penalties", "noise"):
            if not 1 <= (count := len(getattr(self, name))) <= self.members:
                message = f"{name} has {count} factors for {self.members} members"
                yield Problem(message, "give at least one, and at most one each", self, name)

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        return {
            name: weight._replace(
                shape=(self.members, *weight.shape),
                penalties=(self.for_each_member(self.penalties), *weight.penalties),
            )
            for name, weight in super().declare_weights(*shapes).items()
        }

    def ending(self, *incoming: str) -> str:
        return reduce(lambda ending, layer: layer.ending(ending), self.layers, incoming[0])


class Gated(Layer):
    """`dense(x) * activation(dense(x))`, along the last axis (Shazeer, 2020)."""

    units: Count
    """The width of the output."""
    _: KW_ONLY
    gate: Function = Function.silu
    """The activation of the gate."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        return (*shapes[0][:-1], self.units)

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        kernel = Weight((shapes[0][-1], self.units), GlorotUniform())
        bias = Weight((self.units,), Zeros())
        return {"kernel": kernel, "bias": bias, "gate_kernel": kernel, "gate_bias": bias}


class Repeat(Word, Spliced):
    """Copies of some layers, each with weights of its own. It stands in a list of layers."""

    layers: Sequence[Layer] | Layer
    """What is repeated."""
    count: Annotated[int, Rule("a whole number from 0 to 100", lambda n: 0 <= n <= 100)]
    """How many times."""

    def items(self) -> list[Layer]:
        chain = [self.layers] if isinstance(self.layers, Layer) else self.layers
        return [layer.alone() for _ in range(self.count) for layer in chain]

    def problems(self) -> Iterator[Problem]:
        if self.count * (1 if isinstance(self.layers, Layer) else len(self.layers)) > MOST_CALLS:
            yield Problem(f"a model may have {MOST_CALLS:,} layers at most", "repeat less", self)
