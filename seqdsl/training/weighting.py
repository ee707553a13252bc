"""Turns `class_weight` into a weight for each row."""

import numpy as np

from seqdsl.errors import DeclarationError, Problem
from seqdsl.features.rows import Split, class_numbers
from seqdsl.runtime.schema import Schema
from seqdsl.spec.methods import Fit


def weigh(rows: Split, schema: Schema, plan: Fit) -> None:
    """Multiply the rows' weights by those of their classes."""
    target, given = schema.targets[0], plan.class_weight or {}
    if len(schema.targets) > 1 or target.kind != "classes":
        message = "class_weight needs one target, which holds classes"
        raise DeclarationError(Problem(message, "use sample_weight", plan, "class_weight"))
    if isinstance(given, str):
        classes = (class_numbers(piece.truths[0]) for piece in rows.pieces())
        counts = np.sum([np.bincount(each, minlength=len(target.classes)) for each in classes], 0)
        weights = len(rows) / (np.count_nonzero(counts) * np.maximum(counts, 1))
    else:
        weights = np.ones(len(target.classes))
        for key, weight in given.items():
            weights[_position(key, target.classes, plan)] = weight
    rows.weigh(weights.astype(np.float32))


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
