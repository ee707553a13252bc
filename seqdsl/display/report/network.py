"""A network as a picture: a box for each layer, and arcs where the flow skips some."""

from collections.abc import Iterator
from math import log2, prod
from typing import NamedTuple

from markupsafe import Markup

from seqdsl.display.report.rendering import render
from seqdsl.display.summary import summarise
from seqdsl.layers.base import Layer, Sizes, Tensor
from seqdsl.layers.blocks import Block, Ensemble
from seqdsl.runtime.schema import Schema
from seqdsl.spec.checks import Checked

_MOST_BOXES, _MOST_INNER_LINES = 24, 10
_BOX, _LINE, _GAP = 42, 16, 14  # Heights in pixels.


class Box(NamedTuple):
    top: int
    height: int
    title: str
    shape: str
    parameters: int
    bar: float
    """Grows with the logarithm of the output's size, up to 1."""
    inner: list[str]


def network_svg(checked: Checked, schema: Schema | None) -> Markup:
    graph, shapes, summary = checked.graph, checked.shapes, summarise(checked, schema)
    boxes: dict[Tensor | None, Box] = {}
    bottom = -_GAP + 1

    def add(tensor: Tensor | None, title: str, parameters: int, inner: list[str]) -> None:
        nonlocal bottom
        shape = shapes.tensors.get(tensor) if tensor else None
        bar = min(log2(1 + prod(shape)) / 14, 1) if shape else 0
        height = _BOX + _LINE * len(inner) + 4 * bool(inner)
        boxes[tensor] = Box(bottom + _GAP, height, title, _sizes(shape), parameters, bar, inner)
        bottom += _GAP + height

    for entry in graph.inputs:
        table = schema and not schema.arrays and f"Input: {len(schema.features):,} columns, encoded"
        add(entry, table or f"Input {entry.name or ''}", summary["embedding_parameters"], [])
    hidden = range(_MOST_BOXES - 4, len(graph.calls) - 3 if len(graph.calls) > _MOST_BOXES else 0)
    for position, (layer, _, result) in enumerate(graph.calls):
        if position not in hidden:
            inner = list(_inner_lines(layer))
            if len(inner) > _MOST_INNER_LINES:
                inner[_MOST_INNER_LINES:] = [f"and {len(inner) - _MOST_INNER_LINES:,} more"]
            count = shapes.parameters(layer) if layer in shapes.weights else 0
            add(result, _title(layer), count, inner)
        elif position == hidden.start:
            add(None, f"{len(hidden):,} more layers", 0, [])
    ends = [
        (boxes.get(source) or boxes[None], boxes.get(result) or boxes[None])
        for _, sources, result in graph.calls
        for source in sources
    ]
    edges = {(a.top + a.height, b.top) for a, b in ends if a.top < b.top}
    return render("network.svg", boxes=boxes.values(), edges=sorted(edges), height=bottom, gap=_GAP)


def _title(layer: Layer) -> str:
    if isinstance(layer, Ensemble):
        return f"Ensemble of {layer.members}"
    return layer.title() if isinstance(layer, Block) else " ".join(repr(layer).split())


def _inner_lines(layer: Layer) -> Iterator[str]:
    for part in layer.layers if isinstance(layer, Block) else ():
        yield _title(part)
        yield from ("· " + line for line in _inner_lines(part))


def _sizes(shape: Sizes | None) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in shape or ())
