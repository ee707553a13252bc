"""Each column's part in one answer: Shapley values, estimated from random orders of the columns."""

from typing import Any, NamedTuple

import numpy as np

from seqdsl.errors import InputError
from seqdsl.insight.probe import Probe, columns_of, row_count, take, values_for
from seqdsl.runtime.dates import write_moment
from seqdsl.runtime.label_reading import UNSEEN
from seqdsl.runtime.reader import Feeds
from seqdsl.runtime.schema import PACKED_INPUT, QUANTILE_LEVELS, NumberColumn, Schema
from seqdsl.runtime.scores import Array

MOST_WALKS, _FEWEST_WALKS = 1000, 10
_MOST_VALUES = 50_000_000


class Contribution(NamedTuple):
    column: str
    value: Any
    """As the model read it. None if it is missing, or a patch of an image."""
    contribution: float


class Explanation(NamedTuple):
    target: str
    output: str
    """Which of the model's numbers is explained."""
    average: float
    answer: float
    """The average plus all contributions."""
    contributions: list[Contribution]


def explain_record(probe: Probe, record: Any, others: Feeds | None = None) -> list[Explanation]:
    """A walk starts at another row, and takes over the record's columns one by one. A column's
    contribution is the mean step that it causes."""
    schema, rng, own = probe.schema, np.random.default_rng(0), probe.read_one(record)
    columns, answers = columns_of(schema), probe.answer(own)
    others = others or _like_training(schema, rng)
    values_a_walk = len(columns) * sum(feed.size for feed in own.values())
    walks = min(max(_MOST_VALUES // values_a_walk, _FEWEST_WALKS), MOST_WALKS)
    outputs = [values_for(schema, target, answers)[0] for target in schema.targets]
    chosen = [
        target.classes.index(answers[schema.output_names(target)[0]].item())
        if target.classes
        else int(output.argmax())
        for target, output in zip(schema.targets, outputs, strict=True)
    ]
    steps = np.zeros((len(chosen), len(columns)))
    for walk in range(walks):
        turns = rng.permutation(len(columns))
        path = take(others, np.full(len(columns) + 1, walk % row_count(others)))
        for column, turn in zip(columns, turns, strict=True):
            column.of(path)[turn + 1 :] = column.of(own)
        along = probe.answer(path)
        for total, target, output in zip(steps, schema.targets, chosen, strict=True):
            total += np.diff(values_for(schema, target, along)[:, output])[turns] / walks

    names, dates = [c.name for c in columns], {c.name for c in schema.numbers if c.date}
    values = [_plain(c.of(own), c.name in dates) for c in columns]
    explanations = []
    for target, output, n, parts in zip(schema.targets, outputs, chosen, steps, strict=True):
        name = "prediction" if target.kind == "number" else "probability"
        name += f"_{target.classes[n] if target.classes else n}" if len(output) > 1 else ""
        found = map(Contribution, names, values, parts.tolist())
        ranked = sorted(found, key=lambda each: -abs(each.contribution))
        answer = float(output[n])
        explanations.append(Explanation(target.name, name, answer - parts.sum(), answer, ranked))
    return explanations


def _plain(cell: Array, is_date: bool) -> Any:
    value = cell.item() if cell.size == 1 else None
    if isinstance(value, str):
        return "(unseen or rare)" if value == UNSEEN else value or None
    if value is None or not np.isfinite(value):
        return None
    return write_moment(value) if is_date else value


def _like_training(schema: Schema, rng: np.random.Generator) -> Feeds:
    """Rows in which each column, on its own, is spread as in training."""
    if schema.arrays:
        help = "give a FILE of records to compare this one with"
        raise InputError("a model of arrays keeps no statistics of its training rows", help)
    levels = (np.arange(MOST_WALKS) + 0.5) / MOST_WALKS
    feeds = {}
    for column in schema.categories:
        labels = np.array([*column.labels, *[""] * bool(column.missing_count), UNSEEN], object)
        slots = np.cumsum(column.shares).searchsorted(rng.permutation(levels))
        feeds[schema.input_names[column.name]] = labels[slots]
    numbers = {schema.input_names[c.name]: _numbers_like(c, rng) for c in schema.numbers}
    if schema.packs_numbers:
        numbers = {PACKED_INPUT: np.stack(list(numbers.values()), 1)}
    return feeds | numbers


def _numbers_like(column: NumberColumn, rng: np.random.Generator) -> Array:
    values, shares = np.array(column.quantiles or [(column.fill, 1.0)]).T
    levels = np.resize(QUANTILE_LEVELS, MOST_WALKS)
    drawn = values[shares[:-1].searchsorted(levels)]
    drawn[: MOST_WALKS * column.missing_count // max(column.count + column.missing_count, 1)] = (
        np.nan
    )
    return np.asarray(rng.permutation(drawn))
