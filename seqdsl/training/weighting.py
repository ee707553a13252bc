"""Turns `class_weight` into a weight for each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import DeclarationError, Problem
from seqdsl.features.dataset import Rows
from seqdsl.runtime.schema import Schema
from seqdsl.spec.methods import Fit


def weigh(rows: Rows, schema: Schema, plan: Fit) -> None:
    """Multiply the rows' weights by those of their classes."""
    target, given = schema.targets[0], plan.class_weight or {}
    if len(schema.targets) > 1 or target.kind != "classes":
        message = "class_weight needs one target, which holds classes"
        raise DeclarationError(Problem(message, "use sample_weight", plan, "class_weight"))
    classes = class_numbers(rows.truths[0])
    if isinstance(given, str):
        counts = np.bincount(classes)
        weights = len(classes) / (np.count_nonzero(counts) * np.maximum(counts, 1))
    else:
        weights = np.ones(len(target.classes))
        for key, weight in given.items():
            weights[_position(key, target.classes, plan)] = weight
    by_class = weights[classes].astype(np.float32)
    rows.weights = by_class if rows.weights is None else rows.weights * by_class


def class_numbers(truth: NDArray[Any]) -> NDArray[Any]:
    """From class numbers, one-hot rows, or one column of 0 and 1."""
    if truth.ndim == 1:
        return truth
    return np.asarray(truth.argmax(1) if truth.shape[1] > 1 else truth[:, 0] > 0.5, np.int64)


def _position(key: object, classes: tuple[object, ...], plan: Fit) -> int:
    """A label or, as in Keras, the number of a class whose label is text."""
    spelled = [str(label).casefold() for label in classes]
    if key in classes:
        return classes.index(key)
    if str(key).casefold() in spelled:
        return spelled.index(str(key).casefold())
    if isinstance(key, int) and isinstance(classes[0], str) and 0 <= key < len(classes):
        return key
    help = f"the classes are {', '.join(map(repr, classes[:20]))}"
    raise DeclarationError(Problem(f"{key!r} is not a class", help, plan, "class_weight"))
