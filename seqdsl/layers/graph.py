"""A model's layers and how they are joined."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from seqdsl.errors import DeclarationError, Problem
from seqdsl.layers.base import DefaultName, Input, Layer, Tensor
from seqdsl.vocabulary.word import snake_case

MOST_CALLS = 2000


class Call(NamedTuple):
    layer: Layer
    sources: tuple[Tensor, ...]
    result: Tensor


class Graph:
    """The calls that lead from `inputs` to `outputs`, each after those that it reads."""

    def __init__(self, inputs: Sequence[Input], outputs: Sequence[Tensor]) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self.calls: list[Call] = []
        self._reached: dict[Layer, None] = {}
        done: set[Tensor] = set(inputs)
        pending = list(reversed(outputs))
        while pending:
            tensor = pending[-1]
            if tensor in done:
                pending.pop()
            elif tensor.layer is None:
                message = "an output comes from an Input that the model does not list"
                raise DeclarationError(Problem(message, "add it to the model's inputs", tensor))
            else:
                self._reached.setdefault(tensor.layer)
                unmet = [source for source in tensor.sources if source not in done]
                pending.extend(reversed(unmet))
                if not unmet:
                    done.add(tensor)
                    self.calls.append(Call(tensor.layer, tensor.sources, tensor))
            if len(self.calls) > MOST_CALLS:
                raise DeclarationError(Problem(f"a model may have {MOST_CALLS:,} layers at most"))

    @cached_property
    def layers(self) -> list[Layer]:
        """Keras's order, which is that of `get_weights`: farthest from the outputs first."""
        depths: Counter[Tensor | Layer] = Counter()
        for layer, sources, result in reversed(self.calls):
            depths[layer] = max(depths[layer], depths[result])
            for source in sources:
                depths[source] = max(depths[source], depths[layer] + 1)
        return sorted(self._reached, key=lambda layer: -depths[layer])

    @cached_property
    def names(self) -> dict[Layer, str]:
        """Each layer's own name, or else `dense`, `dense_1` and so on, counted in this model."""
        names = {
            layer: layer.name
            for layer in self.layers
            if layer.name and not isinstance(layer.name, DefaultName)
        }
        taken = set(names.values())
        unused: dict[type, Iterator[str]] = {}
        for layer in self.layers:
            if layer not in names:
                candidates = unused.setdefault(type(layer), numbered(snake_case(layer.title())))
                names[layer] = DefaultName(next(name for name in candidates if name not in taken))
        return names

    @cached_property
    def endings(self) -> dict[Tensor, str]:
        """The activation that each tensor ends in."""
        endings: dict[Tensor, str] = dict.fromkeys(self.inputs, "linear")
        for layer, sources, result in self.calls:
            endings[result] = layer.ending(*(endings[source] for source in sources))
        return endings

    def replay(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The outputs of the same layers, called on other tensors."""
        tensors: dict[Tensor, Tensor] = dict(zip(self.inputs, inputs, strict=True))
        for layer, sources, result in self.calls:
            tensors[result] = layer([tensors[source] for source in sources])
        return [tensors[output] for output in self.outputs]


def numbered(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}_{number}" for number in count(1))
