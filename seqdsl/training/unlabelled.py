"""The rows that `model.predict` is given: whatever `fit` takes, without the targets."""

from typing import Any

from seqdsl.data import Arrays, Table
from seqdsl.errors import raise_problems
from seqdsl.features.graph import read_records
from seqdsl.features.naming import files_of, read_named
from seqdsl.features.rows import Rows
from seqdsl.layers.graph import Graph
from seqdsl.runtime.schema import Schema
from seqdsl.spec.checks import check_model
from seqdsl.spec.methods import Compile
from seqdsl.training import arrays
from seqdsl.training.material import array_schema


def read_unlabelled(
    graph: Graph, compiled: Compile | None, x: Any, known: Schema | None
) -> tuple[Schema, Rows]:
    if known and not known.arrays:
        records = read_named(x, files_of(x), known, []) if isinstance(x, Table) else x
        return known, read_records(known, records)
    if isinstance(x, Arrays):
        splits = arrays.read_archive(x)
        x = splits.get("test", splits["train"])[0]
    inputs, features = arrays.read_inputs(graph, x, known)
    checked = check_model(graph, compiled, [each.shape for each in inputs])
    raise_problems(checked.problems)
    arrays.check_indices(graph, features)
    feeds = {each.name: array for each, array in zip(inputs, features, strict=True)}
    return array_schema(inputs, checked), Rows(feeds)
