"""Rules for operators that move values without changing them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqdsl_onnx.graph import Value, apply, apply_many, constant, integers
from seqdsl_onnx.operators.lookups import joined_lookups
from seqdsl_onnx.operators.table import column_sums, rule, sizes, typed
from seqdsl_onnx.tracer import UntraceableError


@rule("alias", "clone", "detach")
def same(out: Value, x: Value, **options: Any) -> Value:
    return x


@rule("view", "_unsafe_view", "squeeze", "unsqueeze")
def reshape(out: Value, x: Value, *how: Any) -> Value:
    if earlier := x.made_by("Reshape"):
        x = earlier.source
    if x.shape == out.shape:
        return x
    if (total := x.made_by("ReduceSum")) and (axes := total.inputs[1]) and axes.array is not None:
        summed = {int(axis) % len(total.source.shape) for axis in axes.array}
        rows, *columns = total.source.shape
        if summed == {0} and rows and len(columns) == 1 and out.shape == (*columns,):
            return column_sums(total.source, rows)
        if out.shape == tuple(n for axis, n in enumerate(total.source.shape) if axis not in summed):
            return apply("ReduceSum", *total.inputs, keepdims=0)
    return apply("Reshape", x, sizes(out.shape))


@rule("expand")
def expand(out: Value, x: Value, *how: Any) -> Value:
    if x.shape == out.shape:
        return x
    if None in out.shape and None not in x.shape:
        raise UntraceableError("a constant is repeated for each row")
    return apply("Expand", x, integers(*(size or 1 for size in out.shape)))


@rule("permute")
def permute(out: Value, x: Value, axes: Sequence[int]) -> Value:
    order = [axis % len(axes) for axis in axes]
    if earlier := x.made_by("Transpose"):
        x, order = earlier.source, [earlier.attributes["perm"][axis] for axis in order]
    return x if order == sorted(order) else apply("Transpose", x, perm=order)


@rule("t", "transpose")
def transpose(out: Value, x: Value, first: int = 0, second: int = -1) -> Value:
    order = list(range(len(x.shape)))
    order[first], order[second] = order[second], order[first]
    return permute(out, x, order)


@rule("cat")
def concatenate(out: Value, parts: Sequence[Value], axis: int = 0) -> Value:
    parts = [typed(part, out.dtype) for part in parts]
    if len(out.shape) == 2 and axis in (1, -1):
        parts = joined_lookups(parts)
    return parts[0] if len(parts) == 1 else apply("Concat", *parts, axis=axis)


@rule("split_with_sizes")
def split(out: Value, x: Value, lengths: Sequence[int], axis: int = 0) -> Sequence[Value]:
    return apply_many("Split", len(lengths), x, integers(*lengths), axis=axis)


@rule("slice")
def part(
    out: Value, x: Value, axis: int = 0, start: int | None = None, end: int | None = None
) -> Value:
    if x.shape == out.shape:
        return x
    bounds = (start or 0, 2**62 if end is None else end, axis)
    return apply("Slice", x, *map(integers, bounds))


@rule("roll")
def roll(out: Value, x: Value, shifts: Sequence[int], axes: Sequence[int]) -> Value:
    for shift, axis in zip(shifts, axes, strict=True):
        x = apply("Gather", x, np.roll(np.arange(out.shape[axis] or 0), shift), axis=axis)
    return x


@rule("select")
def select(out: Value, x: Value, axis: int, index: int) -> Value:
    if x.shape[axis] == 1:
        return reshape(out, x)
    return apply("Gather", x, np.int64(index), axis=axis)


@rule("index_select")
def index_select(out: Value, x: Value, axis: int, indices: Value) -> Value:
    if indices.array is not None and indices.array.tolist() == [*range(x.shape[axis] or 0)]:
        return x
    return apply("Gather", x, indices, axis=axis)


@rule("constant_pad_nd")
def pad(out: Value, x: Value, amounts: Sequence[int], fill: float = 0) -> Value:
    # torch lists pairs from the last axis backwards; ONNX lists all starts, then all ends.
    pairs = [*amounts, *[0] * (2 * len(x.shape) - len(amounts))]
    return apply("Pad", x, integers(*pairs[-2::-2], *pairs[::-2]), typed(fill, out.dtype))


@rule("embedding")
def embedding(out: Value, table: Value, indices: Value) -> Value:
    return apply("Gather", table, indices)


@rule("embedding_dense_backward")
def embedding_backward(out: Value, grad: Value, indices: Value, *rest: Any) -> Value:
    # ScatterND would need no Expand, but its additions race on repeated indices.
    rows = apply("Reshape", grad, sizes((None, out.shape[1])))
    spread = apply("Expand", apply("Reshape", indices, integers(-1, 1)), sizes((1, out.shape[1])))
    zeros = constant(np.zeros([size or 0 for size in out.shape], out.dtype))
    return apply("ScatterElements", zeros, spread, rows, reduction="add")
