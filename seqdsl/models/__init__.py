"""The two ways to put layers together."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from pathlib import Path
from typing import Any, ClassVar

from seqdsl.errors import DeclarationError, Problem
from seqdsl.extras import require
from seqdsl.layers.base import Input, Layer, Tensor
from seqdsl.layers.blocks import Repeat
from seqdsl.layers.graph import MOST_CALLS, Graph
from seqdsl.models.base import BaseModel, Location
from seqdsl.vocabulary.publishing import publish


class Model(BaseModel):
    """The layers that lead from `inputs` to `outputs`."""

    old_arguments: ClassVar[dict[str, str]] = {"input": "inputs", "output": "outputs"}

    inputs: Input | Sequence[Input]
    """An `Input`, or a list of them."""
    outputs: Tensor | Sequence[Tensor]
    """What a layer gave, or a list of those: one for each head."""
    _: KW_ONLY
    name: str | None = None
    """The title of its summary."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.inputs, self.outputs = _listed(self.inputs), _listed(self.outputs)
        if not self.inputs or not self.outputs or len(set(self.outputs)) < len(self.outputs):
            message = "a Model needs inputs and outputs, and none of them twice"
            raise DeclarationError(Problem(message, "as in Model(inputs, x)"))
        self.claim_layers()

    @property
    def graph(self) -> Graph:
        return Graph(_listed(self.inputs), _listed(self.outputs))

    @property
    def layers(self) -> list[Input | Layer]:
        return [*_listed(self.inputs), *self.graph.layers]


class Sequential(BaseModel):
    """A chain of layers, each of which reads the one before."""

    is_chain = True

    layers: Sequence[Layer | Input | BaseModel] = ()
    """The layers, perhaps after an `Input`. More can be added with `model.add`."""
    _: KW_ONLY
    name: str | None = None
    """The title of its summary."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._entry = Input()
        self._links: list[Tensor] = []
        given, vars(self)["layers"] = self.layers, []
        for layer in given:
            self.link(layer)
        self.claim_layers()

    @property
    def graph(self) -> Graph:
        return Graph([self._entry], [self._last()])

    @property
    def inputs(self) -> list[Input]:
        return [self._entry]

    def add(self, layer: Layer | Input | BaseModel | Repeat) -> None:
        self.link(layer)
        self.claim_layers()

    def pop(self) -> Any:
        self._links.pop()
        return vars(self)["layers"].pop()

    def link(self, layer: object) -> None:
        """`add` without naming the layers anew, which takes a pass over all of them."""
        if isinstance(layer, Repeat):
            for each in layer.items():
                self.link(each)
            return
        if isinstance(layer, Input) and not self._links:
            self._entry = layer
            return
        if not isinstance(layer, Layer | BaseModel):
            help = "only the first may be an Input; write others as calls, such as Flatten()"
            raise DeclarationError(Problem("a Sequential takes layers", help, layer))
        if len(self._links) >= MOST_CALLS or not isinstance(output := layer(self._last()), Tensor):
            message = f"a Sequential takes up to {MOST_CALLS:,} layers, each with one output"
            raise DeclarationError(Problem(message, "use fewer", layer))
        if isinstance(layer, BaseModel) and not self._links:
            self._entry.shape = self._entry.shape or layer.input.shape
        self._links.append(output)
        vars(self)["layers"].append(layer)

    def _last(self) -> Tensor:
        return self._links[-1] if self._links else self._entry


def load_model(filepath: Location, compile: bool = True) -> BaseModel:
    """The model of a run folder, with its weights, preprocessing and optimizer."""
    require("loading a model", "train", "cpu")
    from seqdsl.models.saving import load_run

    model = load_run(Path(filepath))
    if not compile and model.compiled:
        model.adopt(model.compiled)
    return model


def _listed(tensors: Any) -> Any:
    return (tensors,) if isinstance(tensors, Tensor) else tensors


publish(globals(), "load_model")
