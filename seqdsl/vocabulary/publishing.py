"""Which names a module of the vocabulary offers, to Python and to specs alike."""

from importlib import import_module
from typing import Any

from seqdsl.vocabulary.lacking import lacking
from seqdsl.vocabulary.word import Word

MODULES = (
    "data",
    "models",
    "layers",
    "activations",
    "initializers",
    "regularizers",
    "optimizers",
    "optimizers.schedules",
    "losses",
    "metrics",
    "callbacks",
    "spec.choices",
)


def publish(namespace: dict[str, Any], *others: str) -> None:
    """Offer a module's words and `others`, and explain the absence of Keras's remaining ones."""

    def explain(name: str) -> None:
        if message := lacking(name):
            # `from ... import` would replace the message of an AttributeError.
            raise ImportError(message)
        raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")

    home = namespace["__name__"]
    words = [
        n for n, value in namespace.items() if is_word(value) and value.__module__.startswith(home)
    ]
    namespace.update(__all__=[*words, *others], __getattr__=explain)


def is_word(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Word) and not value.abstract


def offered(module_name: str) -> dict[str, Any]:
    module = import_module(f"seqdsl.{module_name}")
    return {name: getattr(module, name) for name in module.__all__}


def unprefixed() -> dict[str, Any]:
    """What needs no module before it: words and functions, but not names such as `relu`."""
    return {
        name: value
        for module in MODULES
        for name, value in offered(module).items()
        if callable(value)
    }
