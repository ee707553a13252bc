"""A model's layers with their shapes and parameter counts."""

from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO
from math import prod
from typing import Any

from seqdsl.display.text import print_table
from seqdsl.runtime.schema import Schema
from seqdsl.spec.checks import Checked


def summarise(checked: Checked, schema: Schema | None) -> dict[str, Any]:
    """As JSON data. What depends on an input of unknown shape is None."""
    graph, shapes = checked.graph, checked.shapes
    results = {layer: result for layer, _, result in graph.calls}
    layers: list[dict[str, Any]] = [
        {
            "name": graph.names[layer],
            "kind": layer.title(),
            "shape": shapes.tensors.get(results[layer]),
            "parameters": shapes.parameters(layer) if layer in shapes.weights else None,
        }
        for layer in graph.layers
    ]
    categories = schema.categories if schema else ()
    embedded = sum(len(column.shares) * (column.dimensions or 0) for column in categories)
    for each in (e for column in (schema.numbers if schema else ()) for e in column.embeddings):
        embedded += each.size * (each.dimensions + 2)
    embedded += len(schema.features) if schema and schema.weighs_columns else 0
    total = embedded + sum(layer["parameters"] or 0 for layer in layers)
    frozen = sum(
        prod(weight.shape)
        for layer, weights in shapes.weights.items()
        for weight in weights.values()
        if not (layer.trainable and weight.trainable)
    )
    frozen += 0 if checked.trains_columns else embedded
    known = len(shapes.weights) == len(layers)
    return {
        "inputs": [shapes.tensors.get(entry) for entry in graph.inputs],
        "layers": layers,
        "embedding_parameters": embedded,
        "parameters": total if known else None,
        "trainable_parameters": total - frozen if known else None,
    }


def print_summary(
    checked: Checked, schema: Schema | None, print_fn: Callable[[str], object] | None = None
) -> None:
    if print_fn is not None:
        with redirect_stdout(StringIO()) as text:
            print_summary(checked, schema)
        print_fn(text.getvalue())
        return
    summary = summarise(checked, schema)
    rows = [
        (entry.name or "input", "Input", _shape(shape), _count(summary["embedding_parameters"]))
        for entry, shape in zip(checked.graph.inputs, summary["inputs"], strict=True)
    ]
    rows += [
        (layer["name"], layer["kind"], _shape(layer["shape"]), _count(layer["parameters"]))
        for layer in summary["layers"]
    ]
    total, trainable = summary["parameters"], summary["trainable_parameters"]
    title = "Layers (shapes follow from the data)"
    if total is not None:
        frozen = f", {trainable:,} trainable" if trainable != total else ""
        title = f"Layers ({total:,} parameters{frozen})"
    print_table(("Layer", "Kind", "Output shape", "Parameters"), rows, title)


def _shape(shape: tuple[int, ...] | None) -> str:
    return "?" if shape is None else str((None, *shape))


def _count(count: int | None) -> str:
    return "?" if count is None else f"{count:,}"
