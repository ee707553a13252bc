"""Pairs each output of a model with its loss, its metrics and its targets."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from seqdsl import losses
from seqdsl.data import Table
from seqdsl.errors import DeclarationError, Problem, did_you_mean
from seqdsl.layers.base import Layer, Tensor
from seqdsl.layers.graph import Graph, numbered
from seqdsl.spec.methods import Compile
from seqdsl.vocabulary.measure import Metric


class Head(NamedTuple):
    name: str
    output: Tensor
    layer: Layer
    ending: str
    """The activation that the output ends in."""
    loss: losses.Loss
    weight: float
    metrics: tuple[Metric, ...]

    @property
    def from_logits(self) -> bool:
        return isinstance(self.loss, losses.Crossentropy) and self.loss.from_logits

    @property
    def task(self) -> Literal["classes", "number", "unscaled_number"]:
        """What it wants of a table's target. Scaling would change what a bounded output means."""
        if self.loss.for_classes:
            return "classes"
        scalable = self.ending == "linear" and not isinstance(self.loss, losses.Poisson)
        return "number" if scalable else "unscaled_number"


def find_heads(graph: Graph, compiled: Compile | None) -> list[Head]:
    layers = [output.layer for output in graph.outputs if output.layer]
    if len(layers) < len(graph.outputs):
        raise DeclarationError(Problem("the model has no layers", "add one, such as Dense(1)"))
    names = [graph.names[layer] for layer in layers]
    endings = [graph.endings[output] for output in graph.outputs]
    compiled = compiled or Compile(loss=[_IMPLIED.get(ending, "mse") for ending in endings])
    chosen = _per_output(compiled, "loss", names)
    if None in chosen:
        message = f"the output {names[chosen.index(None)]!r} has no loss"
        raise DeclarationError(Problem(message, "give every output one", compiled, "loss"))
    weights = [1.0 if w is None else w for w in _per_output(compiled, "loss_weights", names)]
    metrics = [_flattened(each) for each in _per_output(compiled, "metrics", names)]
    parts = (names, graph.outputs, layers, endings, chosen, weights, metrics)
    return [Head(*head) for head in zip(*parts, strict=True)]


def assign_targets(
    heads: Sequence[Head], targets: Sequence[str | int], table: Table | None = None
) -> list[list[int]]:
    """For each head, the positions of its targets: that of its own name, else the next free one."""
    if len(heads) == 1:
        return [list(range(len(targets)))]
    if len(heads) != len(targets):
        message = f"the model has {len(heads)} outputs, but the table has {len(targets)} targets"
        raise DeclarationError(Problem(message, "give one target for each", table, "target"))
    named = {head.name: targets.index(head.name) for head in heads if head.name in targets}
    others = (position for position in range(len(targets)) if position not in named.values())
    return [[named[head.name] if head.name in named else next(others)] for head in heads]


def figures(heads: Sequence[Head], validated: bool = False) -> dict[str, bool]:
    """The keys of the history in Keras's order, and for each whether more is better."""
    prefixes = [f"{head.name}_" for head in heads] if len(heads) > 1 else [""]
    rises = dict.fromkeys(["loss", *(f"{prefix}loss" for prefix in prefixes)], False)
    for prefix, head in zip(prefixes, heads, strict=True):
        for metric in head.metrics:
            key = next(name for name in numbered(prefix + metric.key) if name not in rises)
            rises[key] = metric.rises
    return rises | {f"val_{key}": rises[key] for key in rises if validated}


# What the outputs of a model that was never compiled are taken to mean.
_IMPLIED = {"sigmoid": "binary_crossentropy", "softmax": "categorical_crossentropy"}


def _per_output(compiled: Compile, argument: str, names: Sequence[str]) -> list[Any]:
    given = getattr(compiled, argument)
    outputs = f"the outputs are {', '.join(map(repr, names))}"
    if isinstance(given, Mapping):
        for name in given.keys() - set(names):
            help = did_you_mean(name, names) or outputs
            raise DeclarationError(
                Problem(f"no output is named {name!r}", help, compiled, argument)
            )
        return [given.get(name) for name in names]
    if not isinstance(given, tuple):
        return [given] * len(names)
    if len(given) == len(names):
        return list(given)
    if argument == "metrics" and not any(isinstance(each, tuple) for each in given):
        return [given] * len(names)
    message = f"{argument} has {len(given)} entries, but there must be one for each output"
    raise DeclarationError(Problem(message, outputs, compiled, argument))


def _flattened(metrics: Metric | tuple[Metric, ...] | None) -> tuple[Metric, ...]:
    return (metrics,) if isinstance(metrics, Metric) else metrics or ()
