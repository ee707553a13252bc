"""The operator table: for each aten operator, the ONNX nodes that compute it."""

from seqdsl_onnx.operators import activations, arithmetic, layout, linear, windows  # noqa: F401
from seqdsl_onnx.operators.table import RULES

__all__ = ["RULES"]
