"""A saved Keras model as ours, with its weights."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from seqdsl.errors import DeclarationError, Problem, SeqdslError, raise_problems
from seqdsl.importing.archive import Archive
from seqdsl.importing.words import read_value, read_word
from seqdsl.layers import Input, Normalization
from seqdsl.layers.base import Layer, Tensor
from seqdsl.layers.graph import numbered
from seqdsl.models import Model, Sequential
from seqdsl.models.base import BaseModel
from seqdsl.spec.shapes import Unreadable
from seqdsl.vocabulary.word import snake_case

_MODELS = ("Sequential", "Functional")


def import_keras(path: Path) -> tuple[BaseModel, list[str]]:
    """The model, and notes on what was left behind. The optimizer's state always is."""
    with closing(Archive(path)) as archive:
        return _read(archive)


def _read(archive: Archive) -> tuple[BaseModel, list[str]]:
    reader = _Reader()
    try:
        if archive.config["class_name"] not in _MODELS:
            message = (
                f"{archive.config['class_name']!r} is a subclassed model, whose code is not saved"
            )
            raise SeqdslError(message, "build it with Sequential or the functional Model")
        model = reader.model(archive.config, "")
        raise_problems(reader.problems)
        notes = list(_compile(model, archive.config.get("compile_config")))
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise archive.damaged() from error
    declared = model.learner().checked.shapes.weights
    for layer, weights in declared.items():
        paths = {f"{reader.paths[layer]}vars/{n}": each for n, each in enumerate(weights.values())}
        arrays = [archive.weight(path, weight.shape) for path, weight in paths.items()]
        if isinstance(layer, Normalization) and arrays:
            arrays[-1] = arrays[-1] * 0 + 1  # Keras saves no count, and fit must not adapt again.
        layer.set_weights(arrays)
    return model, notes


class _Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.paths: dict[Layer, str] = {}
        """Where each layer's weights are saved."""
        self._shared: dict[int, Layer | BaseModel] = {}
        self._names: set[str | None] = set()

    def model(self, saved: dict[str, Any], path: str) -> BaseModel:
        config, counters = saved["config"], dict[str, Iterator[str]]()
        parts: dict[str, Any] = {}
        for each in config["layers"]:
            kind = each["class_name"]
            # Keras files weights under the class, counted in order, not under the layer's name.
            folder = next(counters.setdefault(kind, numbered(snake_case(kind))))
            if ".ops." in str(each.get("module")):
                counters[kind] = _again(folder, counters[kind])
            parts[each["config"]["name"]] = self._part(each, f"{path}layers/{folder}/")
        if saved["class_name"] == "Sequential":
            return Sequential(list(parts.values()))
        return self._functional(config, parts)

    def _part(self, saved: dict[str, Any], path: str) -> Any:
        kind, config = saved["class_name"], saved["config"]
        if kind == "InputLayer":
            shape = config["batch_shape"][1:] or [1]
            if None in shape:
                message = f"the input {config['name']!r} has an axis of no fixed size"
                raise SeqdslError(message, "give its Input a whole shape")
            named = not config["name"].startswith("input_layer")
            return Input(shape, name=config["name"] if named else None)
        identity = saved.get("shared_object_id")
        if identity in self._shared:
            return self._shared[identity]
        part = self.model(saved, path) if kind in _MODELS else self._layer(saved, path)
        if identity is not None:
            self._shared[identity] = part
        return part

    def _layer(self, saved: dict[str, Any], path: str) -> Layer:
        try:
            layer = read_word(saved)
            assert isinstance(layer, Layer)
        except DeclarationError as error:
            self.problems += error.problems
            return Unreadable()
        # Nested models may repeat a name, and a name that Keras made up need not be written.
        if layer.name in self._names or str(layer.name).rstrip("_0123456789") == _stem(layer):
            layer.name = None
        self._names.add(layer.name)
        self.paths[layer] = path
        return layer

    def _functional(self, config: dict[str, Any], parts: dict[str, Any]) -> BaseModel:
        if self.problems:
            return Sequential()
        results: dict[str, list[list[Tensor]]] = {
            name: [[part]] if isinstance(part, Input) else [] for name, part in parts.items()
        }
        calls = {each["config"]["name"]: each["inbound_nodes"] for each in config["layers"]}

        def tensor(name: str, node: int, position: int, counted_from: int = 0) -> Tensor:
            node -= counted_from if isinstance(parts[name], Model) else 0
            while len(results[name]) <= node:
                call = calls[name][len(results[name])]
                given = list(_histories([call["args"], call["kwargs"]], name))
                result = parts[name]([tensor(*history) for history in given])
                results[name].append(result if isinstance(result, list) else [result])
            return results[name][node][position]

        inputs = [tensor(*history) for history in _ends(config["input_layers"])]
        outputs = [
            tensor(name, node, position, 1)
            for name, node, position in _ends(config["output_layers"])
        ]
        return Model(inputs, outputs)


def _again(first: str, rest: Iterator[str]) -> Iterator[str]:
    """An operator such as `x + y` is no layer to Keras, and takes no folder."""
    yield first
    yield from rest


def _stem(layer: Layer) -> str:
    return snake_case(layer.title()).rstrip("_0123456789")


def _histories(saved: Any, caller: str) -> Iterator[list[Any]]:
    """The tensors among a call's arguments."""
    if isinstance(saved, dict) and saved.get("class_name") == "__keras_tensor__":
        yield saved["config"]["keras_history"]
    elif isinstance(saved, dict) and saved.get("class_name") == "__tuple__":
        yield from _histories(saved["config"]["value"], caller)
    elif isinstance(saved, dict | list):
        for item in saved.values() if isinstance(saved, dict) else saved:
            yield from _histories(item, caller)
    elif saved is not None and saved is not False:
        raise SeqdslError(f"{caller!r} is called with {saved!r}, but a layer takes only tensors")


def _ends(saved: Any) -> list[list[Any]]:
    """A model's inputs or outputs, saved as one, a list or a dict."""
    if isinstance(saved, dict):
        return [saved[key] for key in sorted(saved)]
    return [saved] if isinstance(saved[0], str) else list(saved)


def _compile(model: BaseModel, saved: dict[str, Any] | None) -> Iterator[str]:
    """The answers do not depend on how a model was trained, so this may fail with a note."""
    if not saved or not saved.get("loss"):
        yield "the Keras model was not compiled, so the spec has no compile"
        return
    for names in (
        ("optimizer", "loss", "loss_weights", "metrics"),
        ("optimizer", "loss"),
        ("loss",),
    ):
        try:
            model.compile(**{name: read_value(saved[name]) for name in names})
            if "optimizer" not in names:
                yield "the spec has the default optimizer, RMSprop, instead"
            return
        except DeclarationError as error:
            yield f"left out part of compile: {error.message}"
