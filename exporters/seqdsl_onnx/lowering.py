"""Turns a trace into graph nodes."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from seqdsl_onnx.graph import Graph, Port, Value, apply_many, constant
from seqdsl_onnx.operators import RULES
from seqdsl_onnx.operators.table import numpy_dtype
from seqdsl_onnx.tracer import Slot, Trace, UntraceableError


def lower(trace: Trace, inputs: Sequence[Value]) -> list[Value]:
    """The traced function's outputs, computed from these values."""
    values: dict[Slot, Value] = {}

    def bind(slot: Slot, value: Value) -> None:
        value.shape, value.dtype = slot.shape, numpy_dtype(slot.dtype)
        values[slot] = value

    def value_of(item: Any) -> Any:
        if isinstance(item, list):
            return [value_of(each) for each in item]
        if isinstance(item, Tensor):
            return constant(item.numpy(force=True))
        return values[item] if isinstance(item, Slot) else item

    for slot, value in zip(trace.inputs, inputs, strict=True):
        bind(slot, value)
    for operator, args, kwargs, _, results in trace.calls:
        if operator not in RULES:
            raise UntraceableError(f"the operator {operator} has no ONNX rule")
        first = next(slot for slot in results if slot)
        like = Value(shape=first.shape, dtype=numpy_dtype(first.dtype))
        made = RULES[operator](like, *value_of(args), **{k: value_of(v) for k, v in kwargs.items()})
        # A rule may leave out last results that only a backward pass reads.
        for result, value in zip(
            results, [made] if isinstance(made, Value) else made, strict=False
        ):
            if result:
                bind(result, value)
    return list(value_of(trace.outputs))


def lower_graph(trace: Trace) -> Graph:
    """A graph that runs the traced function once."""
    entries = [Value() for _ in trace.inputs]
    results = lower(trace, entries)
    return Graph(_ports("entry", entries), _ports("result", results))


def lower_loop(trace: Trace, carried: int) -> Graph:
    """A graph that runs the traced function once for each entry along its sequences' first axis.

    The first `carried` inputs and outputs are state, which each turn hands to the next. The other
    inputs are entries of sequences, and the other outputs are stacked.
    """
    body = lower_graph(trace)
    inputs = [Value() for _ in body.inputs]
    outputs = apply_many(
        "Scan", len(body.outputs), *inputs, body=body, num_scan_inputs=len(inputs) - carried
    )

    def outside(prefix: str, values: Sequence[Value], inside: Sequence[Port]) -> list[Port]:
        return [
            Port(
                f"{prefix}{n}",
                value,
                port.dtype,
                port.shape if n < carried else (None, *port.shape),
            )
            for n, (value, port) in enumerate(zip(values, inside, strict=True))
        ]

    return Graph(outside("input", inputs, body.inputs), outside("output", outputs, body.outputs))


def _ports(prefix: str, values: Sequence[Value]) -> list[Port]:
    return [Port(f"{prefix}{n}", x, x.dtype or "float32", x.shape) for n, x in enumerate(values)]
