"""Arithmetic on a spec's numbers, such as `1 / 255`."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from seqdsl.errors import SeqdslError
from seqdsl.layers.base import Tensor

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculate(symbol: ast.operator | ast.unaryop, *operands: Any) -> Any:
    if isinstance(symbol, ast.Add | ast.Mult) and all(isinstance(x, Tensor) for x in operands):
        return _OPERATORS[type(symbol)](*operands)
    if type(symbol) not in _OPERATORS or any(type(x) not in (int, float) for x in operands):
        help = "list the layers one by one, and join tensors with Add() or Concatenate()"
        raise SeqdslError("a spec has only + - * / // % and **, on numbers", help)
    function = _OPERATORS[type(symbol)]
    try:
        # Floats overflow at once where whole numbers would grow without end.
        estimate = function(*map(float, operands))
        if isinstance(estimate, float) and abs(estimate) < 1e308:
            return function(*operands)
    except ZeroDivisionError:
        raise SeqdslError("this divides by zero", "change the divisor") from None
    except OverflowError:
        pass
    raise SeqdslError("this has no value that a spec can hold", "use a smaller, real number")
