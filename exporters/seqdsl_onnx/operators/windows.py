"""Rules for convolution and pooling. Forward only: torch trains these faster."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from seqdsl_onnx.graph import Value, apply
from seqdsl_onnx.operators.table import RULES, rule


@rule("convolution")
def convolution(
    out: Value,
    x: Value,
    kernel: Value,
    bias: Value | None,
    strides: Sequence[int],
    padding: Sequence[int],
    dilations: Sequence[int],
    *ungrouped: Any,
) -> Value:
    operands = (x, kernel, bias) if bias else (x, kernel)
    return apply("Conv", *operands, strides=strides, pads=[*padding, *padding], dilations=dilations)


def _pool(
    operator: str, out: Value, x: Value, window: Sequence[int], strides: Sequence[int]
) -> Value:
    return apply(operator, x, kernel_shape=window, strides=strides)


RULES["max_pool2d_with_indices"] = partial(_pool, "MaxPool")
RULES["avg_pool2d"] = partial(_pool, "AveragePool")
