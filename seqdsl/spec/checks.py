"""Everything that can be known to be wrong with a model before it meets its targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seqdsl.errors import DeclarationError, Problem
from seqdsl.layers.base import Sizes
from seqdsl.layers.graph import Graph
from seqdsl.spec.heads import Head, figures, find_heads
from seqdsl.spec.methods import Compile, Fit
from seqdsl.spec.shapes import Shapes, infer_shapes
from seqdsl.spec.tasks import head_problems
from seqdsl.vocabulary.word import Word


@dataclass
class Checked:
    graph: Graph
    shapes: Shapes
    heads: list[Head]
    problems: list[Problem]

    @property
    def trains_columns(self) -> bool:
        """A table's embeddings are frozen with the first layer that has weights."""
        weighted = (layer for layer in self.graph.layers if self.shapes.weights.get(layer))
        return next((layer.trainable for layer in weighted), True)

    @property
    def output_shapes(self) -> list[Sizes]:
        return [self.shapes.tensors[head.output] for head in self.heads]


def check_model(
    graph: Graph, compiled: Compile | None, rows: Sequence[Sizes] | None = None
) -> Checked:
    shapes = infer_shapes(graph, rows)
    checked = Checked(graph, shapes, [], list(shapes.problems))
    try:
        checked.heads = find_heads(graph, compiled)
    except DeclarationError as error:
        checked.problems += error.problems
    if compiled:
        for head in checked.heads:
            checked.problems += head_problems(head, shapes.tensors.get(head.output), compiled)
    return checked


def fit_problems(graph: Graph, compiled: Compile, plan: Fit) -> Iterator[Problem]:
    # A callback of the user's own may add figures.
    if all(isinstance(hook, Word) for hook in plan.hooks):
        reported = figures(find_heads(graph, compiled), plan.validates)
        for hook in plan.hooks:
            yield from hook.objections(reported, compiled.optimizer)
