"""Penalties that are added to the loss."""

from seqdsl.vocabulary.publishing import publish
from seqdsl.vocabulary.values import NonNegative
from seqdsl.vocabulary.word import Named


class Regularizer(Named, abstract=True):
    """A penalty on the size of some values."""

    noun = "a regularizer such as L2(0.01)"


class L1(Regularizer):
    """`l1 * sum(abs(w))`."""

    l1: NonNegative = 0.01
    """The penalty's strength."""


class L2(Regularizer):
    """`l2 * sum(w * w)`."""

    l2: NonNegative = 0.01
    """The penalty's strength."""


class L1L2(Regularizer):
    """The sum of `L1` and `L2`."""

    l1: NonNegative = 0.0
    """The strength of the penalty on absolute values."""
    l2: NonNegative = 0.0
    """The strength of the penalty on squares."""


l1, l2, l1_l2 = L1, L2, L1L2


publish(globals())
