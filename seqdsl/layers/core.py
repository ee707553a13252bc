"""Layers that learn a linear map or a table."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import ClassVar

from seqdsl.activations import Function
from seqdsl.initializers import GlorotUniform, Initializer, RandomUniform, Zeros
from seqdsl.layers.activation import Activated, Nonlinearity
from seqdsl.layers.base import Layer, Sizes, Weight
from seqdsl.regularizers import Regularizer
from seqdsl.vocabulary.values import Count


class Linear(Activated, abstract=True):
    """A kernel, a bias and an activation."""

    _: KW_ONLY
    use_bias: bool = True
    """Whether a bias is added."""
    kernel_initializer: Initializer = GlorotUniform()
    """How the kernel starts."""
    bias_initializer: Initializer = Zeros()
    """How the bias starts."""
    kernel_regularizer: Regularizer | None = None
    """A penalty on the kernel."""
    bias_regularizer: Regularizer | None = None
    """A penalty on the bias."""
    activity_regularizer: Regularizer | None = None
    """A penalty on the output, per row."""

    def kernel_and_bias(self, shape: Sizes) -> dict[str, Weight]:
        kernel = Weight(shape, self.kernel_initializer, self.kernel_regularizer)
        bias = Weight(shape[-1:], self.bias_initializer, self.bias_regularizer)
        return {"kernel": kernel, "bias": bias} if self.use_bias else {"kernel": kernel}


class Dense(Linear):
    """`activation(x @ kernel + bias)`, along the last axis."""

    old_arguments: ClassVar[Mapping[str, str]] = {
        **Layer.old_arguments,
        "output_dim": "units",
        "init": "kernel_initializer",
    }

    units: Count
    """The width of the output."""
    activation: Function | Nonlinearity = Function.linear
    use_bias: bool = True

    def output_shape(self, *shapes: Sizes) -> Sizes:
        return (*shapes[0][:-1], self.units)

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        return self.kernel_and_bias((shapes[0][-1], self.units))


class Embedding(Layer):
    """Looks up a learnt vector for each whole number. A `Table` embeds its categories itself."""

    old_arguments: ClassVar[Mapping[str, str]] = {"input_length": "input_shape"}

    input_dim: Count
    """One more than the largest number."""
    output_dim: Count
    """The length of the vectors."""
    embeddings_initializer: Initializer = RandomUniform()
    """How the vectors start."""
    embeddings_regularizer: Regularizer | None = None
    """A penalty on the vectors."""

    def output_shape(self, *shapes: Sizes) -> Sizes:
        return (*shapes[0], self.output_dim)

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        shape = (self.input_dim, self.output_dim)
        return {
            "embeddings": Weight(shape, self.embeddings_initializer, self.embeddings_regularizer)
        }
