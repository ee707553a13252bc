"""Activation functions, by name. `activations.relu` is the same as `"relu"`."""

from enum import StrEnum, auto, nonmember
from typing import Self

from seqdsl.vocabulary.values import Mismatch
from seqdsl.vocabulary.word import unknown_name


class Function(StrEnum):
    """An activation function's name."""

    noun = nonmember("an activation")

    linear = auto()
    relu = auto()
    relu6 = auto()
    leaky_relu = auto()
    elu = auto()
    selu = auto()
    gelu = auto()
    silu = auto()
    swish = "silu"
    mish = auto()
    sigmoid = auto()
    hard_sigmoid = auto()
    hard_silu = auto()
    hard_swish = "hard_silu"
    tanh = auto()
    softmax = auto()
    log_softmax = auto()
    softplus = auto()
    softsign = auto()
    exponential = auto()
    gaussian = auto()

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def coerce(cls, value: object) -> Self:
        name = "linear" if value is None else value
        if not isinstance(name, str):
            raise Mismatch(value, cls)
        if name.lower() not in cls.__members__:
            raise unknown_name(name, cls, __all__)
        return cls[name.lower()]


__all__ = list(Function.__members__)

PROBABILITIES = frozenset({"sigmoid", "hard_sigmoid", "softmax", "softmax along an axis"})
RANGES = {
    **dict.fromkeys(PROBABILITIES, (0.0, 1.0)),
    **dict.fromkeys(("tanh", "softsign"), (-1.0, 1.0)),
    **dict.fromkeys(("relu", "softplus", "exponential"), (0.0, float("inf"))),
    "gaussian": (0.0, 1.0),
    "relu6": (0.0, 6.0),
}
"""The least and the most that each bounded function can give."""


def __getattr__(name: str) -> Function:
    if name not in Function.__members__:
        raise AttributeError(f"seqdsl has no activation {name!r}")
    return Function[name]
