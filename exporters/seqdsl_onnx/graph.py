"""ONNX graphs as expressions: a value knows the node that made it, so unused nodes fall away."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Shape = tuple[int | None, ...]
"""Sizes, with None for the batch axis."""


@dataclass(eq=False, slots=True)
class Value:
    """A node's output, a constant or, with neither, an input."""

    node: "Node | None" = None
    array: NDArray[Any] | None = None
    shape: Shape = ()
    """Known, like `dtype`, only for constants and for values that stand for a traced tensor."""
    dtype: np.dtype[Any] | None = None

    def made_by(self, operator: str) -> "Node | None":
        return self.node if self.node and self.node.operator == operator else None

    def __add__(self, other: "Value | float") -> "Value":
        return apply("Add", self, _float(other))

    def __sub__(self, other: "Value | float") -> "Value":
        return apply("Sub", self, _float(other))

    def __rsub__(self, other: float) -> "Value":
        return apply("Sub", _float(other), self)

    def __mul__(self, other: "Value | float") -> "Value":
        return apply("Mul", self, _float(other))

    def __truediv__(self, other: "Value | float") -> "Value":
        return apply("Div", self, _float(other))


@dataclass(eq=False, slots=True)
class Node:
    operator: str
    inputs: tuple[Value | None, ...]
    attributes: dict[str, Any]
    domain: str
    outputs: tuple[Value, ...] = ()

    @property
    def source(self) -> Value:
        assert self.inputs[0] is not None
        return self.inputs[0]


class Port(NamedTuple):
    """An input or output of a graph. Text has the dtype `object`."""

    name: str
    value: Value
    dtype: DTypeLike
    shape: Shape


class Graph(NamedTuple):
    inputs: Sequence[Port]
    outputs: Sequence[Port]


Operand = Value | NDArray[Any] | np.generic | None
"""Arrays and numpy scalars become constants; None skips an optional input."""


def constant(array: Any, dtype: DTypeLike | None = None) -> Value:
    array = np.asarray(array, dtype)
    return Value(array=array, shape=array.shape, dtype=array.dtype)


def _float(operand: Value | float) -> Value:
    return operand if isinstance(operand, Value) else constant(operand, np.float32)


def integers(*values: int) -> Value:
    return constant(values, np.int64)


def apply(operator: str, *inputs: Operand, domain: str = "", **attributes: Any) -> Value:
    """The output of a new node."""
    return apply_many(operator, 1, *inputs, domain=domain, **attributes)[0]


def apply_many(
    operator: str, count: int, *inputs: Operand, domain: str = "", **attributes: Any
) -> tuple[Value, ...]:
    """The `count` outputs of a new node."""
    operands = tuple(x if x is None or isinstance(x, Value) else constant(x) for x in inputs)
    node = Node(operator, operands, attributes, domain)
    node.outputs = tuple(Value(node) for _ in range(count))
    return node.outputs


def nodes_behind(values: Iterable[Value]) -> list[Node]:
    """The nodes that these values need, each after those that it reads."""
    ordered: dict[Node, None] = {}
    pending = [value.node for value in values if value.node][::-1]
    while pending:
        node = pending[-1]
        unmet = [x.node for x in node.inputs if x and x.node and x.node not in ordered]
        if unmet:
            pending.extend(reversed(unmet))
        else:
            ordered[pending.pop()] = None
    return list(ordered)
