"""Reads the data of a fit and checks the model against it. Imports no torch, for `seqdsl check`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.data import Arrays, Source, Table
from seqdsl.errors import DeclarationError, InputError, Problem, raise_problems
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.features.rows import Rows, Split, join_splits
from seqdsl.features.splits import Fold, split_rows
from seqdsl.layers.base import Sizes
from seqdsl.layers.core import Embedding
from seqdsl.layers.graph import Graph
from seqdsl.runtime.schema import ArrayInput, Schema, Target
from seqdsl.spec.checks import Checked, check_model
from seqdsl.spec.heads import assign_targets, find_heads
from seqdsl.spec.methods import Compile, Fit
from seqdsl.spec.tasks import Wanted, target_problems
from seqdsl.training import arrays
from seqdsl.training.team import ALONE, Team
from seqdsl.training.uncertainty import uncertainty_problems
from seqdsl.training.weighting import weigh


@dataclass
class Material:
    schema: Schema
    checked: Checked
    splits: dict[str, Split]
    notes: list[str]
    together: Split | None = None
    """The rows of a refit."""
    team: Team = ALONE
    """The processes that all have these rows, and share the work on them."""


def gather(
    graph: Graph,
    compiled: Compile,
    plan: Fit,
    seed: int,
    known: Schema | None = None,
    fold: Fold | None = None,
) -> Material:
    """`known` is the schema of an earlier fit, whose preprocessing is then kept."""
    if known and bool(known.arrays) == isinstance(plan.x, Table):
        kind = "arrays" if known.arrays else "a Table"
        message = f"this model was fitted on {kind}, so it takes {kind} again"
        help = (
            "give x and y"
            if known.arrays
            else "give Table(frame, target=...), with its target in it"
        )
        raise DeclarationError(Problem(message, help, plan, "x"))
    if isinstance(plan.x, Table):
        material = _from_table(graph, compiled, plan, seed, known, fold)
    else:
        material = _from_arrays(graph, compiled, plan, seed, known, fold)
    if plan.validation_data is not None:
        held_out = _validation_plan(plan)
        rows = gather(graph, compiled, held_out, seed, material.schema).splits["train"]
        material.splits["validation"] = rows
    raise_problems(uncertainty_problems(material.schema, plan))
    joined = ("train", "validation", "test")[: 3 if plan.refit == "all" and not fold else 2]
    if (
        plan.refit
        and len(parts := [material.splits[s] for s in joined if s in material.splits]) > 1
    ):
        material.together = join_splits(parts)
    if plan.class_weight is not None:
        for rows in filter(None, (material.splits["train"], material.together)):
            weigh(rows, material.schema, plan)
    return material


def row_shapes(schema: Schema) -> list[Sizes]:
    return [array.shape for array in schema.arrays] or [(schema.width,)]


def array_schema(inputs: Sequence[ArrayInput], checked: Checked) -> Schema:
    targets = map(arrays.target_of, checked.heads, checked.output_shapes)
    return Schema(arrays=tuple(inputs), targets=tuple(targets))


def check_against(
    graph: Graph, compiled: Compile | None, schema: Schema | None
) -> tuple[Schema, Checked]:
    """The model on a schema's rows or, without one, on arrays of the shape that it states."""
    checked = check_model(graph, compiled, row_shapes(schema) if schema else None)
    raise_problems(checked.problems)
    if schema and not schema.arrays:
        return schema, checked
    if unknown := [entry for entry in graph.inputs if entry not in checked.shapes.tensors]:
        message = "the model has no weights yet, because the shape of its input is not known"
        raise DeclarationError(
            Problem(message, "fit it, or start with Input(shape=...)", unknown[0])
        )
    shapes = [checked.shapes.tensors[entry] for entry in graph.inputs]
    stated = list(map(ArrayInput, arrays.input_names(graph), shapes))
    return array_schema(schema.arrays if schema else stated, checked), checked


def _from_table(
    graph: Graph, compiled: Compile, plan: Fit, seed: int, known: Schema | None, fold: Fold | None
) -> Material:
    table, heads = plan.x, find_heads(graph, compiled)
    if len(graph.inputs) > 1:
        message = f"a Table feeds one input, but the model has {len(graph.inputs)}"
        raise DeclarationError(Problem(message, "use one Input", graph.inputs[1]))
    for layer in graph.layers:
        if isinstance(layer, Embedding):
            help = 'remove it; columns={"name": Category(dimensions=8)} embeds a column'
            raise layer.misfit("needs whole numbers, but a Table's rows are scaled", help)
    if known and len(known.targets) != len(table.targets):
        message = f"this model was fitted on {len(known.targets)} targets"
        raise DeclarationError(Problem(message, "give the same targets", table, "target"))
    owners = {
        position: head
        for head, positions in zip(heads, assign_targets(heads, table.targets, table), strict=True)
        for position in positions
    }
    tasks = [owners[position].task for position in sorted(owners)]
    order = Order(tasks, seed, plan.validation_split, known, plan.sample_weight, fold)
    dataset = load_table(table, order)
    schema = dataset.schema
    checked = check_model(graph, compiled, row_shapes(schema))
    wanted = _wanted(schema.targets, dataset.splits["train"])
    assigned = assign_targets(heads, [target.name for target in schema.targets])
    for head, positions in zip(heads, assigned, strict=True):
        if shape := checked.shapes.tensors.get(head.output):
            checked.problems += target_problems(
                head, shape, [wanted[n] for n in positions], compiled
            )
    raise_problems(checked.problems)
    return Material(schema, checked, dataset.splits, dataset.notes)


def _wanted(targets: Sequence[Target], train: Split) -> list[Wanted]:
    def summary(target: Target, truth: NDArray[Any]) -> list[float]:
        counts = np.bincount(truth, minlength=len(target.classes)) if target.classes else ()
        return [truth.min(), truth.max(), *counts]

    pieces = (list(map(summary, targets, piece.truths)) for piece in train.pieces())
    return list(map(_described, targets, map(np.array, zip(*pieces, strict=True))))


def _described(target: Target, summaries: NDArray[Any]) -> Wanted:
    counts, low, high = summaries[:, 2:].sum(0), summaries[:, 0].min(), summaries[:, 1].max()
    rarest = [
        f"{target.classes[n]!r} in {counts[n]:,}" for n in np.argsort(counts, kind="stable")[:6]
    ]
    sizes = f"{', '.join(rarest)} rows{', and others' if len(counts) > 6 else ''}"
    return Wanted(target.name, len(target.classes), sizes, float(low), float(high))


def _from_arrays(
    graph: Graph, compiled: Compile, plan: Fit, seed: int, known: Schema | None, fold: Fold | None
) -> Material:
    given: dict[str, Any] = {"train": (plan.x, plan.y)}
    if isinstance(plan.x, Arrays):
        given = arrays.read_archive(plan.x)
    splits = {}
    for split, (x, y) in given.items():
        inputs, features = arrays.read_inputs(graph, x, known)
        checked = check_model(graph, compiled, [each.shape for each in inputs])
        raise_problems(checked.problems)
        arrays.check_indices(graph, features)
        known = array_schema(inputs, checked)
        truths = arrays.read_truths(checked.heads, checked.output_shapes, y)
        weights = arrays.read_weights(plan.sample_weight) if split == "train" else None
        lengths = [len(a) for a in (*features, *truths, weights) if a is not None]
        if len(set(lengths)) > 1 or not lengths[0]:
            message = f"the arrays have {' and '.join(map(str, lengths))} rows"
            raise InputError(message, "give them all the same number, and at least one")
        feeds = {each.name: array for each, array in zip(inputs, features, strict=True)}
        splits[split] = Rows(feeds, truths, weights)
    assert known is not None
    if fold:
        rows, numbers = splits["train"], np.arange(len(splits["train"]))
        parts = split_rows(numbers, 0 * numbers, {"test": 0}, seed, fold=fold)
        splits = {name: rows.take(part) for name, part in parts.items()}
    if plan.validation_split:
        rows = splits["train"]
        if not 0 < (kept := int(len(rows) * (1 - plan.validation_split))) < len(rows):
            message = f"{len(rows)} rows are too few to split"
            raise DeclarationError(Problem(message, "give more rows", plan, "validation_split"))
        splits |= {"train": rows.take(slice(kept)), "validation": rows.take(slice(kept, None))}
    return Material(known, checked, dict(splits), [])


def _validation_plan(plan: Fit) -> Fit:
    given = plan.validation_data
    weight = plan.sample_weight if isinstance(plan.sample_weight, str | int) else None
    if isinstance(given, Source):
        return Fit(given, sample_weight=weight)
    if isinstance(plan.x, Table) and (isinstance(given, str) or hasattr(given, "columns")):
        alike = plan.x.replace(source=given, test=None, test_split=0.0, stream=None)
        return Fit(alike, sample_weight=weight)
    if isinstance(given, list | tuple) and len(given) in (2, 3):
        return Fit(given[0], given[1], sample_weight=given[2] if len(given) == 3 else None)
    help = "give (x, y) or a Table"
    raise DeclarationError(Problem("validation_data is not data", help, plan, "validation_data"))
