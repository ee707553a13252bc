"""Whether what a stored model says about itself can be acted on."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from seqdsl.runtime.metadata import Metadata
from seqdsl.runtime.schema import PACKED_INPUT, CategoryColumn, Schema, Target

Figures = dict[str, dict[str, float | list[Any] | None]]


def is_sound(schema: Schema) -> bool:
    return (
        has_type(schema, Schema)
        and bool(schema.targets and (schema.features or schema.arrays))
        and all(map(_has_its_slots, schema.categories))
        and all(bool(target.classes) == (target.kind == "classes") for target in schema.targets)
    )


def describes(metadata: Metadata, ports: dict[str, list[dict[str, Any]]]) -> bool:
    """Whether the metadata is that of the graph with these inputs and outputs."""
    schema = metadata.schema
    if not (is_sound(schema) and has_type((metadata.spec, metadata.metrics), tuple[str, Figures])):
        return False
    inputs = {port["name"]: (port["type"], *port["shape"][1:]) for port in ports["inputs"]}
    outputs = {port["name"]: port["shape"][1:] for port in ports["outputs"]}
    return inputs == _inputs(schema) and all(
        _is_answered(metadata, target, outputs) for target in schema.targets
    )


def has_type(value: Any, kind: Any) -> bool:
    return _test_for(kind)(value)


@cache
def _test_for(kind: Any) -> Callable[[Any], bool]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return lambda value: value in arguments
    if is_dataclass(kind) or hasattr(kind, "_fields"):
        fields = [(name, _test_for(hint)) for name, hint in get_type_hints(kind).items()]
        return lambda value: all(test(getattr(value, name)) for name, test in fields)
    tests = [_test_for(argument) for argument in arguments if argument is not ...]
    if origin in (Union, UnionType):
        return lambda value: any(test(value) for test in tests)
    if origin is dict:
        return lambda value: isinstance(value, dict) and all(map(tests[1], value.values()))
    if origin is list or ... in arguments:
        return lambda value: isinstance(value, origin) and all(map(tests[0], value))
    if origin is tuple:
        return lambda value: (
            isinstance(value, tuple)
            and len(value) == len(tests)
            and all(test(item) for test, item in zip(tests, value, strict=True))
        )
    accepted = {Any: object, float: int | float}.get(kind, kind)
    return lambda value: isinstance(value, accepted)


def _has_its_slots(column: CategoryColumn) -> bool:
    count = len(column.labels) + bool(column.missing_count) + bool(column.rare_count)
    return len(column.shares) == count and all(0 <= slot <= count for _, slot in column.spellings)


def _inputs(schema: Schema) -> dict[str, tuple[Any, ...]]:
    if schema.arrays:
        return {array.name: ("float32", *array.shape) for array in schema.arrays}
    labels = {schema.input_names[column.name]: ("string",) for column in schema.categories}
    if schema.packs_numbers:
        return {PACKED_INPUT: ("float64", len(schema.numbers)), **labels}
    return {schema.input_names[column.name]: ("float64",) for column in schema.numbers} | labels


def _is_answered(metadata: Metadata, target: Target, outputs: dict[str, list[Any]]) -> bool:
    prediction, probabilities = metadata.schema.output_names(target)
    if target.kind != "classes":
        return prediction in outputs and (probabilities in outputs) == (target.kind == "flags")
    count, name = len(target.classes), f"confusion{metadata.schema.suffix(target)}"
    confusions = filter(None, (figures.get(name) for figures in metadata.metrics.values()))
    return (
        prediction in outputs
        and outputs.get(probabilities) == [count]
        and all(has_type(rows, list[list[int]]) and len(rows) == count for rows in confusions)
    )
