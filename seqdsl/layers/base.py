"""What every layer has, and the symbolic tensors that join layers into a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Literal, NamedTuple, Self

from seqdsl.errors import DeclarationError, Problem
from seqdsl.initializers import Initializer
from seqdsl.regularizers import Regularizer
from seqdsl.vocabulary.values import Shape
from seqdsl.vocabulary.word import Word

Sizes = tuple[int, ...]
"""A tensor's shape without its batch axis."""


class Weight(NamedTuple):
    shape: Sizes
    initializer: Initializer
    regularizer: Regularizer | None = None
    trainable: bool = True
    penalties: tuple[tuple[float, ...], ...] = ()
    """For each first axis that counts an ensemble's members, the factors of their penalties."""

    @property
    def stacked(self) -> int:
        return len(self.penalties)


class DefaultName(str):
    """A name that a model gave to a layer which had none. It is no part of the declaration."""


class Tensor:
    """What a layer gives when it is called on other tensors."""

    noun: ClassVar[str] = "a tensor, such as Input(shape=...) or Dense(1)(x)"
    layer: "Layer | None" = None
    sources: tuple["Tensor", ...] = ()

    def __add__(self, other: "Tensor") -> "Tensor":
        from seqdsl.layers.merging import Add

        return Add()([self, other])

    def __mul__(self, other: "Tensor") -> "Tensor":
        from seqdsl.layers.merging import Multiply

        return Multiply()([self, other])


class Input(Word, Tensor):
    """Where a model's rows come in."""

    noun = "an Input"

    shape: Shape | None = None
    """One row's shape. Left out, it is taken from the data."""
    _: KW_ONLY
    dtype: Literal["float32", "int32", "int64"] = "float32"
    """What the arrays hold. Whole numbers are fed as float32 too, which is exact up to 2**24."""
    name: str | None = None
    """Its name in a dict of arrays and, beside other inputs, in the exported file."""

    old_arguments: ClassVar[Mapping[str, str]] = {"input_shape": "shape"}
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def get_weights(self) -> list[Any]:
        """None. Keras lists a functional model's inputs among its layers, and so do we."""
        return []


class Layer(Word, abstract=True):
    """A layer compares by identity: calling one twice shares its weights."""

    noun = "a layer"
    old_arguments: ClassVar[Mapping[str, str]] = {"input_dim": "input_shape"}
    merges: ClassVar[bool] = False
    """Whether it is called on a list of tensors."""
    keeps_statistics: ClassVar[bool] = False
    """Whether it has weights that come from the rows, not from gradients."""

    _: KW_ONLY
    input_shape: Shape | None = None
    """Checked against what the layer receives. Also written `input_dim=8`."""
    name: str | None = None
    """Its name in the summary and, for an output, in `compile`."""
    trainable: bool = True
    """Whether training changes its weights."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.module: Any = None  # Holds the weights, so that models which share a layer share them.
        self.owner: Any = None  # The latest model that it joined, which can build that module.
        self.output: Tensor | None = None

    def __call__(self, inputs: Tensor | Sequence[Tensor], **others: Any) -> Tensor:
        if others:
            raise self.misfit(
                f"is not called with {', '.join(others)}", "trainable=False freezes it"
            )
        sources = tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,)
        if not all(isinstance(source, Tensor) for source in sources):
            raise self.misfit("is called on something that is no tensor", f"give {Tensor.noun}")
        if self.merges != (len(sources) > 1) or not sources:
            wanted = "a list of two or more tensors" if self.merges else "one tensor"
            help = "as in Add()([a, b])" if self.merges else "join them with Concatenate()([a, b])"
            raise self.misfit(f"takes {wanted}", help)
        result = Tensor()
        result.layer, result.sources = self, sources
        self.output = self.output or result  # That of its first call, as in Keras.
        return result

    def output_shape(self, *shapes: Sizes) -> Sizes:
        """The shape rule. Raises `misfit` for inputs that the layer cannot take."""
        return shapes[0]

    def declare_weights(self, *shapes: Sizes) -> dict[str, Weight]:
        """The weights for inputs of these shapes, in Keras's order and layout."""
        return {}

    def ending(self, *incoming: str) -> str:
        """The activation that the output ends in, given those of the inputs."""
        return "linear"

    def get_weights(self) -> list[Any]:
        return list(self._built().get_weights())

    def set_weights(self, weights: Sequence[Any]) -> None:
        self._built().set_weights(weights)

    def count_params(self) -> int:
        return sum(weight.size for weight in self.get_weights())

    def alone(self) -> Self:
        """A copy of the declaration that belongs to no model."""
        return self.replace(module=None, owner=None, output=None)

    def _built(self) -> Any:
        if self.module is None and self.owner is not None:
            self.owner.build()
        if self.module is None:
            raise self.misfit("has no weights yet", "add it to a model first")
        return self.module

    def misfit(self, what: str, help: str, argument: str | None = None) -> DeclarationError:
        return DeclarationError(Problem(f"{self.title()} {what}", help, self, argument))

    def need_rank(self, shape: Sizes, rank: int, axes: str) -> None:
        if len(shape) != rank:
            help = f"put a Reshape to {axes} before it"
            raise self.misfit(f"takes rows of shape {axes}, but receives {shape}", help)

    def find_axis(self, axis: int, shape: Sizes) -> int:
        """Keras's axis, which counts the batch, as a position in `shape`."""
        position = axis - 1 if axis >= 0 else len(shape) + axis
        if not 0 <= position < len(shape):
            raise self.misfit(f"has no axis {axis} in rows of shape {shape}", "use -1", "axis")
        return position

    def written_arguments(self) -> list[str]:
        if isinstance(self.name, DefaultName):
            return self.replace(name=None).written_arguments()
        return super().written_arguments()


class Transparent(Layer, abstract=True):
    """A layer that leaves the values of a trained model as they are."""

    def ending(self, *incoming: str) -> str:
        return incoming[0]
