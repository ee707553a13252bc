"""How rules are registered, and what they all need.

A rule takes `out`, which has only the shape and dtype of the result, and then the aten operator's
own arguments, with values in place of tensors. Sizes come from `out`, where the batch axis is open.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import DTypeLike

from seqdsl_onnx.graph import Shape, Value, apply, constant, integers
from seqdsl_onnx.serialize import element_type
from seqdsl_onnx.tracer import UntraceableError

Rule = Callable[..., Value | Sequence[Value]]
AnyRule = TypeVar("AnyRule", bound=Rule)

RULES: dict[str, Rule] = {}


def rule(*operators: str) -> Callable[[AnyRule], AnyRule]:
    def register(function: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(operators, function))
        return function

    return register


@cache
def numpy_dtype(dtype: torch.dtype) -> np.dtype[Any]:
    return np.dtype(str(dtype).removeprefix("torch."))


def typed(operand: Value | float, dtype: DTypeLike | None) -> Value:
    """A value or a Python number as `dtype`. ONNX promotes nothing by itself."""
    if not isinstance(operand, Value):
        return constant(operand, dtype)
    if operand.array is not None:
        return constant(operand.array, dtype)
    return operand if operand.dtype == dtype else apply("Cast", operand, to=element_type(dtype))


def sizes(shape: Shape) -> Value:
    if shape.count(None) > 1:
        raise UntraceableError("a tensor has two axes that depend on the batch")
    return integers(*(-1 if size is None else size for size in shape))


def gate(x: Value, threshold: float = 0.0) -> Value:
    """1 above the threshold, else 0, in one pass: a ramp so steep that no float lies on it."""
    return apply("HardSigmoid", x - threshold if threshold else x, alpha=3e38, beta=0.0)


def column_sums(x: Value, rows: int, factor: float = 1.0) -> Value:
    """`[rows, n]` to `[n]`, as a product with ones, which is much faster than ReduceSum."""
    return apply("MatMul", np.full(rows, factor, np.float32), x)
