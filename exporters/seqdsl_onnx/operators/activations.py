"""Rules for activation functions and their gradients."""

import math

import numpy as np

from seqdsl_onnx.graph import Value, apply, integers
from seqdsl_onnx.operators.table import gate, rule


@rule("relu")
def relu(out: Value, x: Value) -> Value:
    return apply("Relu", x)


@rule("threshold_backward")
def relu_backward(out: Value, grad: Value, x: Value, threshold: float) -> Value:
    return grad * gate(x, threshold)


@rule("hardtanh_backward")
def clip_backward(out: Value, grad: Value, x: Value, low: float, high: float) -> Value:
    return grad * gate(x, low) * gate(x * -1.0, -high)


@rule("leaky_relu")
def leaky_relu(out: Value, x: Value, slope: float = 0.01) -> Value:
    return apply("LeakyRelu", x, alpha=float(slope))


@rule("leaky_relu_backward")
def leaky_relu_backward(out: Value, grad: Value, x: Value, slope: float, is_result: bool) -> Value:
    return grad * (gate(x) * (1 - slope) + slope)


@rule("elu")
def elu(out: Value, x: Value, alpha: float = 1, scale: float = 1) -> Value:
    return apply("Selu", x, alpha=float(alpha), gamma=float(scale))


@rule("elu_backward")
def elu_backward(
    out: Value, grad: Value, alpha: float, scale: float, inner: float, is_result: bool, x: Value
) -> Value:
    below = apply("Exp", apply("Min", x, np.float32(0))) * (alpha * scale)
    return grad * (below + gate(x) * (scale - alpha * scale))


def _normal_share(x: Value) -> Value:
    """Gelu itself needs opset 20."""
    return (apply("Erf", x * math.sqrt(0.5)) + 1) * 0.5


@rule("gelu")
def gelu(out: Value, x: Value) -> Value:
    return x * _normal_share(x)


@rule("gelu_backward")
def gelu_backward(out: Value, grad: Value, x: Value) -> Value:
    density = apply("Exp", x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    return grad * (_normal_share(x) + x * density)


@rule("sigmoid")
def sigmoid(out: Value, x: Value) -> Value:
    return apply("Sigmoid", x)


@rule("sigmoid_backward")
def sigmoid_backward(out: Value, grad: Value, y: Value) -> Value:
    return grad * y * (1 - y)


@rule("silu")
def silu(out: Value, x: Value) -> Value:
    return x * sigmoid(out, x)


@rule("silu_backward")
def silu_backward(out: Value, grad: Value, x: Value) -> Value:
    share = sigmoid(out, x)
    return grad * share * (x * (1 - share) + 1)


@rule("tanh")
def tanh(out: Value, x: Value) -> Value:
    return apply("Tanh", x)


@rule("tanh_backward")
def tanh_backward(out: Value, grad: Value, y: Value) -> Value:
    return grad * (1 - y * y)


@rule("softplus")
def softplus(out: Value, x: Value) -> Value:
    return apply("Softplus", x)


@rule("softplus_backward")
def softplus_backward(out: Value, grad: Value, x: Value, beta: float, threshold: float) -> Value:
    return grad * sigmoid(out, x)


@rule("binary_cross_entropy_with_logits")
def binary_cross_entropy(out: Value, logits: Value, truth: Value, *unreduced: object) -> Value:
    return softplus(out, logits) - logits * truth


@rule("_softmax")
def softmax(out: Value, x: Value, axis: int, to_float: bool) -> Value:
    return apply("Softmax", x, axis=axis)


@rule("_softmax_backward_data")
def softmax_backward(out: Value, grad: Value, y: Value, axis: int, dtype: object) -> Value:
    return y * (grad - apply("ReduceSum", grad * y, integers(axis)))


@rule("_log_softmax")
def log_softmax(out: Value, x: Value, axis: int, to_float: bool) -> Value:
    return apply("LogSoftmax", x, axis=axis)


@rule("_log_softmax_backward_data")
def log_softmax_backward(out: Value, grad: Value, y: Value, axis: int, dtype: object) -> Value:
    logged = y.made_by("LogSoftmax")
    shares = apply("Softmax", logged.source, axis=axis) if logged else apply("Exp", y)
    return grad - shares * apply("ReduceSum", grad, integers(axis))
