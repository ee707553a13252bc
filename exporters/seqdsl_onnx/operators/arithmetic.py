"""Rules for elementwise arithmetic, comparisons and reductions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from seqdsl_onnx.graph import Value, apply, integers
from seqdsl_onnx.operators.table import RULES, column_sums, rule, typed

Operand = Value | float


def _unary(operator: str, out: Value, x: Value) -> Value:
    return apply(operator, x)


_UNARY = ("Abs", "Cos", "Exp", "Log", "Neg", "Reciprocal", "Sign", "Sin", "Sqrt")
RULES.update({operator.lower(): partial(_unary, operator) for operator in _UNARY})
RULES["sgn"] = RULES["sign"]


def _binary(operator: str, out: Value, a: Operand, b: Operand) -> Value:
    if isinstance(a, Value) and isinstance(b, Value):
        # Autograd spreads a gradient over the shape that the operator would broadcast it to.
        if b.shape == out.shape and (spread := a.made_by("Expand")):
            a = spread.source
        elif a.shape == out.shape and (spread := b.made_by("Expand")):
            b = spread.source
    return apply(operator, typed(a, out.dtype), typed(b, out.dtype))


RULES["maximum"] = partial(_binary, "Max")
RULES["minimum"] = partial(_binary, "Min")
RULES["logical_and"] = RULES["bitwise_and"] = partial(_binary, "And")


def _scaled(x: Operand, factor: float) -> Operand:
    return x if factor == 1 else x * factor


@rule("add")
def add(out: Value, a: Value, b: Operand, alpha: float = 1) -> Value:
    if alpha == 1 and isinstance(b, Value) and b.shape == out.shape and (neg := b.made_by("Neg")):
        return _binary("Sub", out, a, neg.source)
    return _binary("Add", out, a, _scaled(b, alpha))


@rule("sub")
def sub(out: Value, a: Value, b: Operand, alpha: float = 1) -> Value:
    return _binary("Sub", out, a, _scaled(b, alpha))


@rule("rsub")
def rsub(out: Value, a: Value, b: Operand) -> Value:
    return _binary("Sub", out, b, a)


@rule("mul")
def mul(out: Value, a: Value, b: Operand) -> Value:
    if isinstance(b, Value) and b.array is not None and b.array.ndim == 1:
        # A constant row goes into the constants of the product before it.
        product = a.made_by("Gemm")
        arrays = [x.array for x in product.inputs[1:] if x] if product else []
        if product and not product.attributes["transB"] and all(x is not None for x in arrays):
            scaled = (b.array * x for x in arrays)
            return apply("Gemm", product.source, *scaled, **product.attributes)
    return a if b == 1 and a.dtype == out.dtype else _binary("Mul", out, a, b)


@rule("div")
def div(out: Value, a: Value, b: Operand) -> Value:
    if not isinstance(b, Value) and (spread := a.made_by("Expand")):
        return apply("Expand", spread.source / b, spread.inputs[1])
    return _binary("Div", out, a, b)


@rule("pow")
def power(out: Value, x: Value, exponent: float) -> Value:
    if exponent in (1, 2, 3):
        return x if exponent == 1 else x * power(out, x, exponent - 1)
    return _binary("Pow", out, x, exponent)


@rule("rsqrt")
def rsqrt(out: Value, x: Value) -> Value:
    return apply("Reciprocal", apply("Sqrt", x))


@rule("clamp", "clamp_min", "hardtanh")
def clamp(out: Value, x: Value, min: float | None = None, max: float | None = None) -> Value:
    return apply("Clip", x, *(None if end is None else typed(end, out.dtype) for end in (min, max)))


def _compare(operator: str, out: Value, a: Value, b: Operand) -> Value:
    return apply(operator, a, typed(b, a.dtype))


for _name, _operator in {
    "eq": "Equal",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
    "lt": "Less",
    "le": "LessOrEqual",
}.items():
    RULES[_name] = partial(_compare, _operator)


@rule("where")
def where(out: Value, condition: Value, a: Value, b: Value) -> Value:
    return apply("Where", condition, typed(a, out.dtype), typed(b, out.dtype))


@rule("masked_fill")
def masked_fill(out: Value, x: Value, mask: Value, fill: Operand) -> Value:
    return apply("Where", mask, typed(fill, out.dtype), x)


@rule("_to_copy")
def to(out: Value, x: Value, **options: Any) -> Value:
    return typed(x, out.dtype)


@rule("sum")
def total(out: Value, x: Value, axes: Sequence[int] | None = None, keep: bool = False) -> Value:
    axes = axes or range(len(x.shape))
    return apply("ReduceSum", typed(x, out.dtype), integers(*axes), keepdims=int(keep))


def _reduce(
    operator: str, out: Value, x: Value, axes: Sequence[int] | None = None, keep: bool = False
) -> Value:
    return apply(operator, x, axes=list(axes or range(len(x.shape))), keepdims=int(keep))


RULES["mean"] = partial(_reduce, "ReduceMean")
RULES["amax"] = partial(_reduce, "ReduceMax")


@rule("argmax")
def argmax(out: Value, x: Value, axis: int, keep: bool = False) -> Value:
    # onnxruntime gives a wrong shape for a negative axis and no rows.
    return apply("ArgMax", x, axis=axis % len(x.shape), keepdims=int(keep))


@rule("native_batch_norm")
def batch_norm(
    out: Value, x: Value, gamma: Value | None, beta: Value | None, *rest: Any
) -> tuple[Value, ...]:
    """Training over the rows of a matrix; the caller keeps the moving statistics."""
    rows = x.shape[0] or 1
    centred = x - (mean := column_sums(x, rows, 1 / rows))
    variance = column_sums(centred * centred, rows, 1 / rows)
    inverse = rsqrt(out, variance + rest[-1])
    y = centred * (inverse * gamma if gamma else inverse)
    return y + beta if beta else y, mean, inverse


@rule("native_batch_norm_backward")
def batch_norm_backward(
    out: Value, grad: Value, x: Value, gamma: Value | None, *rest: Any
) -> tuple[Value, ...]:
    mean, inverse = rest[2:4]
    # The forward pass centred the same values; onnxruntime merges the two nodes.
    centred, rows = x - mean, x.shape[0] or 1
    of_beta, of_gamma = column_sums(grad, rows), column_sums(grad * centred, rows) * inverse
    of_x = grad - (centred * (of_gamma * inverse / rows) + of_beta / rows)
    return of_x * (inverse * gamma if gamma else inverse), of_gamma, of_beta
