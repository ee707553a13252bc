"""Checks the last layer, the loss and the target against each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seqdsl import losses, metrics
from seqdsl.activations import PROBABILITIES, RANGES
from seqdsl.errors import Problem
from seqdsl.layers.base import Sizes
from seqdsl.spec.heads import Head
from seqdsl.spec.methods import Compile

_POSITIVE = ("exponential", "softplus", "relu", "sigmoid", "rescaling")


class Wanted(NamedTuple):
    """What a table's target asks of a head."""

    name: str
    classes: int
    """0 for a number."""
    sizes: str
    """The classes with their rows, which gives a mistyped label away."""
    low: float
    high: float


def head_problems(head: Head, shape: Sizes | None, compiled: Compile) -> Iterator[Problem]:
    """What is wrong whatever the data."""
    if head.ending == "unknown":
        return
    units = shape[-1] if shape else getattr(head.layer, "units", None)
    if problem := _ending_problem(head, units, compiled):
        yield problem
    for metric in head.metrics:
        if message := _metric_problem(head, metric, units):
            yield Problem(*message, compiled, "metrics")


def _ending_problem(head: Head, units: int | None, compiled: Compile) -> Problem | None:
    loss, task, ending = head.loss.names()[0], head.loss.task, head.ending
    if ending == "softmax" and units == 1:
        help = 'for two classes use "sigmoid" and binary_crossentropy; for more, one unit a class'
        return Problem("a softmax over one unit always gives 1", help, head.layer, "activation")
    if isinstance(head.loss, losses.Poisson) and ending not in _POSITIVE:
        message = f"the Poisson loss needs positive answers, but the model's output is {ending}"
        return Problem(message, 'end it in activation="exponential"', head.layer, "activation")
    if task == "number":
        return None
    fitting = "sigmoid" if task == "binary" else "softmax"
    if task != "binary" and units == 1:
        help = "give it one unit for each class or, for two classes, use binary_crossentropy"
        return Problem(f"{loss} needs more than one unit", help, head.layer, "units")
    if head.from_logits and ending in PROBABILITIES:
        message = f"from_logits=True, but the model already ends in a {ending}"
        return Problem(message, f"remove either the {ending} or from_logits", compiled, "loss")
    if head.from_logits and task == "binary" and RANGES.get(ending, (-1,))[0] >= 0:
        message = f"after {ending} no logit is negative, so every answer would be yes"
        return Problem(message, "remove the activation", head.layer, "activation")
    if not head.from_logits and ending not in PROBABILITIES:
        message = f"{loss} needs probabilities, but the model's output is {ending}"
        help = f'end it in activation="{fitting}", or use {head.loss.title()}(from_logits=True)'
        return Problem(message, help, head.layer, "activation")
    if task == "binary" and ending == "softmax" and units not in (2, None):
        message = f"{loss} scores each unit alone, but a softmax picks one of {units}"
        help = 'use categorical_crossentropy or, if several can be true, "sigmoid"'
        return Problem(message, help, compiled, "loss")
    return None


def _metric_problem(head: Head, metric: object, units: int | None) -> tuple[str, str] | None:
    if isinstance(metric, metrics.AUC) and metric.from_logits and not head.from_logits:
        return "AUC has from_logits=True, but the loss has not", "remove it from AUC"
    if isinstance(metric, metrics.Thresholded) and units and (metric.class_id or 0) >= units:
        return f"class_id is {metric.class_id}, but there are {units} units", "count from 0"
    by_class = metrics.CategoricalAccuracy | metrics.TopKCategoricalAccuracy
    if isinstance(metric, by_class) and units == 1:
        return f"{metric.key} is always 1 for one unit", 'use "accuracy"'
    if isinstance(metric, losses.Crossentropy) and not head.loss.for_classes:
        return f"the metric {metric.key} needs a loss for classes", 'use "mae" or "rmse"'
    return None


def target_problems(
    head: Head, shape: Sizes, targets: Sequence[Wanted], compiled: Compile
) -> Iterator[Problem]:
    """What is wrong for these targets of a table."""
    if head.ending == "unknown":
        return
    first, task, loss = targets[0], head.loss.task, head.loss.names()[0]
    one_of_several = task in ("categorical", "sparse")
    if len(shape) > 1:
        message = f"the model gives rows of shape {shape}, but a table's targets are flat"
        yield Problem(message, "put a Flatten before the last layer", head.layer)
    elif one_of_several and len(targets) > 1:
        help = "give each target an output of its own, with the functional Model"
        yield Problem(f"{loss} takes one target, not {len(targets)}", help, compiled, "loss")
    elif task == "binary" and (many := next((t for t in targets if t.classes > 2), None)):
        message = f"{loss} is for two classes, but {many.name!r} has {many.classes}: {many.sizes}"
        help = f'end in Dense({many.classes}, activation="softmax") with categorical_crossentropy'
        yield Problem(message, help, compiled, "loss")
    elif shape[0] != (units := first.classes if one_of_several else len(targets)):
        reason = (
            f"{first.name!r} has {units} classes: {first.sizes}"
            if one_of_several
            else (f"{loss} needs {units}: one for each target")
        )
        message = f"the last layer is {shape[0]} wide, but {reason}"
        yield Problem(message, f"make the last Dense {units} wide", head.layer, "units")
    elif task == "binary" and head.ending == "softmax":
        message = "a softmax allows only one of the targets to be true"
        yield Problem(message, 'use "sigmoid"', head.layer, "activation")
    elif task == "number":
        yield from _number_problems(head, targets, compiled)


def _number_problems(head: Head, targets: Sequence[Wanted], compiled: Compile) -> Iterator[Problem]:
    low, high = RANGES.get(head.ending, (-float("inf"), float("inf")))
    for target in targets:
        if target.low < low or target.high > high:
            message = (
                f"{head.ending} gives values from {low:g} to {high:g}, "
                f"but {target.name!r} runs from {target.low:g} to {target.high:g}"
            )
            yield Problem(message, "remove the last activation", head.layer, "activation")
    for metric in head.metrics:
        if metric.for_classes and head.ending not in PROBABILITIES:
            message = f"{metric.key} is for classes, but {targets[0].name!r} is a number"
            yield Problem(message, 'use "mae", "rmse" or "r2"', compiled, "metrics")
