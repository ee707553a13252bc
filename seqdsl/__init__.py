"""Describe a network in Keras vocabulary; get one ONNX file that turns raw records into answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from seqdsl.callbacks import *
    from seqdsl.data import *
    from seqdsl.initializers import *
    from seqdsl.layers import *
    from seqdsl.losses import *
    from seqdsl.metrics import *
    from seqdsl.models import *
    from seqdsl.optimizers import *
    from seqdsl.optimizers.schedules import *
    from seqdsl.regularizers import *

_HOMES = {
    "Predictor": "runtime.predictor",
    "SeqdslError": "errors",
    "InputError": "errors",
    "load_spec": "spec.loading",
    "load_model": "models",
}
_UNPREFIXED = ("data", "spec.choices")
# Keras programs reach the vocabulary through these, as in `tf.keras.layers.Dense`.
_OWN_NAMES = ("keras", "tf")


def __getattr__(name: str) -> Any:
    """Import on first use, so that a scorer never loads the vocabulary."""
    if name in _HOMES:
        return getattr(import_module(f"seqdsl.{_HOMES[name]}"), name)
    if name in _OWN_NAMES:
        return import_module("seqdsl")
    if name == "__all__" or not name.startswith("_"):
        from seqdsl.vocabulary import lacking, publishing

        paths = (*publishing.MODULES, "utils", "datasets")
        modules = {path.rpartition(".")[2]: path for path in paths if path not in _UNPREFIXED}
        if name in modules:
            return import_module(f"seqdsl.{modules[name]}")
        words = publishing.unprefixed()
        if name == "__all__":
            return [*_HOMES, *_OWN_NAMES, *modules, *words]
        if name in words:
            return words[name]
        if message := lacking.lacking(name):
            # `from ... import` would replace the message of an AttributeError.
            raise (ImportError if name[0].isupper() else AttributeError)(message)
    raise AttributeError(f"module 'seqdsl' has no attribute {name!r}")
