"""Keras's saved description of a layer, optimizer, loss or metric, as our word."""

from typing import Any

from seqdsl.errors import DeclarationError, Problem
from seqdsl.vocabulary.lacking import lacking
from seqdsl.vocabulary.measure import Metric
from seqdsl.vocabulary.publishing import is_word, unprefixed
from seqdsl.vocabulary.word import Word

# What Keras saves for arguments that we lack, when a program did not use them.
_UNUSED = {
    "axis": -1,
    "ema_momentum": 0.99,
    "groups": 1,
    "class_aggregation": "uniform_average",
    "moving_mean_initializer": "Zeros",
    "moving_variance_initializer": "Ones",
    "data_format": "channels_last",
    "reduction": "sum_over_batch_size",
    "renorm_momentum": 0.99,
}
# These change neither a model's answers nor the meaning of its training.
_IMMATERIAL = ("name", "dtype", "seed", "synchronized", "summation_method", "batch_input_shape")


def read_value(saved: Any) -> Any:
    if isinstance(saved, list):
        return [read_value(item) for item in saved]
    if not isinstance(saved, dict):
        return saved
    match saved.get("class_name"):
        case None:
            return {key: read_value(item) for key, item in saved.items()}
        case "__tuple__" | "__numpy__" | "__tensor__":
            return read_value(saved["config"]["value"])
        case "function":
            return saved["config"]
    return read_word(saved)


def read_word(saved: dict[str, Any]) -> Word:
    kind, config = saved["class_name"], saved["config"]
    word = unprefixed().get(kind)
    named = f" (the layer {config['name']!r})" if "trainable" in config else ""
    if not is_word(word) or not str(saved.get("module")).startswith("keras"):
        message = lacking(kind) or f"seqdsl does not have {kind!r}"
        raise DeclarationError(Problem(message + named, "docs/vocabulary.md lists every word"))
    assert word is not None
    arguments = {}
    for name, value in config.items():
        if name in word.fields:
            # Keras saves one axis as a list, and no axis as an empty one.
            is_axis = name == "axis" and isinstance(value, list) and len(value) < 2
            if name == "axis" or value is not None:
                arguments[name] = next(iter(value), None) if is_axis else read_value(value)
        elif name not in _IMMATERIAL and value and _plain(value) != _UNUSED.get(name):
            message = f"seqdsl's {kind} has no argument {name!r}{named}"
            raise DeclarationError(Problem(message, "save the model without it"))
    if issubclass(word, Metric) and word.is_called(arguments.get("name") or ""):
        del arguments["name"]
    made: Word = word(**arguments)
    return made


def _plain(value: Any) -> Any:
    return value.get("class_name") if isinstance(value, dict) else value
