"""What `seqdsl init` works out about a table before it writes a spec."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from seqdsl.data import Category, Table
from seqdsl.errors import raise_problems
from seqdsl.features.dataset import Dataset, load_table, read_named
from seqdsl.features.inference import holds_numbers
from seqdsl.features.leaks import find_leaks, raw_numbers, sampled
from seqdsl.features.plan import Plan
from seqdsl.features.targets import Task
from seqdsl.jobs.noise import unexplained_share
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.schema import Schema
from seqdsl.vocabulary.word import snake_case

Kind = Literal["classification", "regression"]

_MOST_NUMBERED_CLASSES = 20
_CODE_WORDS = {
    *("cat", "category", "class", "code", "district", "group", "id", "kind", "postal", "postcode"),
    *("region", "sku", "status", "type", "zip", "zipcode"),
}


@dataclass
class Profile:
    table: Table
    schema: Schema
    rows: int
    dropped: dict[str, str]
    """Each column that is left out, and why."""
    codes: list[str]
    noise: float
    shares: list[float]
    """Of each of the target's classes."""
    notes: list[str]


def profile(table: Table, kind: Kind | None) -> Profile:
    task = _task(table, kind)
    if kind == "classification":
        table = table.replace(columns={table.targets[0]: Category()})
    dataset = load_table(table, [task], seed=0)
    schema, rows = dataset.schema, dataset.splits["train"]
    dropped = dict(dataset.left_out)
    leaks = [name for found in find_leaks(schema, rows).values() for name in found]
    if len(leaks) < len(schema.features):
        dropped |= dict.fromkeys(leaks, "gives the target away")
    schema = replace(
        schema,
        numbers=tuple(c for c in schema.numbers if c.name not in dropped),
        categories=tuple(c for c in schema.categories if c.name not in dropped),
    )
    codes = [name for name in _codes(dataset) if name not in dropped]
    notes = [text for text in dataset.notes if not text.startswith("left out as")]
    shares = (np.bincount(rows.truths[0]) / len(rows)).tolist() if task == "classes" else []
    noise = unexplained_share(dataset.schema, rows, set(dropped))
    return Profile(table, schema, len(rows), dropped, codes, noise, shares, notes)


def _task(table: Table, kind: Kind | None) -> Task:
    if kind:
        return "classes" if kind == "classification" else "number"
    records = read_named(table, None, [])
    plan = Plan(table, records)
    raise_problems(plan.problems)
    name = plan.targets[0] or ""
    cells = records.select([name])[name]
    if not holds_numbers(cells, plan.missing[name]):
        return "classes"
    values = read_numbers(records, name, cells, plan.missing[name])
    distinct = np.unique(values[~np.isnan(values)])
    few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(values) / 10)
    return "classes" if len(distinct) <= 2 or (few and not (distinct % 1).any()) else "number"


def _codes(dataset: Dataset) -> list[str]:
    """Whole numbers that are named like codes, or whose order says nothing of the target."""
    schema, rows = dataset.schema, sampled(dataset.splits["train"])
    truth = rows.truths[0]
    if schema.targets[0].classes:
        truth = truth == np.bincount(truth).argmax()
    found = []
    for column, values in zip(schema.numbers, raw_numbers(schema, rows).values(), strict=True):
        known = ~np.isnan(values)
        distinct, codes = np.unique(values[known], return_inverse=True)
        if column.date or (distinct % 1).any() or not 2 < len(distinct) <= len(codes) / 5:
            continue
        named = re.findall(r"[a-z]+", snake_case(column.name))[-1:]
        is_scale = len(distinct) < 25 and np.ptp(distinct) < 2 * len(distinct)  # As hours are.
        jagged = not is_scale and _is_jagged(codes, truth[known].astype(float))
        if jagged or _CODE_WORDS.intersection(named):
            found.append(column.name)
    return found


def _is_jagged(codes: NDArray[Any], truth: NDArray[Any]) -> bool:
    """Whether values matter to the target, yet neighbouring ones are no more alike than any."""
    sizes = np.bincount(codes)
    means = np.bincount(codes, truth) / sizes
    effects = (means - truth.mean()) * np.sqrt(sizes)
    matter = np.median(effects**2) > 2 * np.var(truth - means[codes])
    return bool(
        len(sizes) >= 12 and matter and effects[1:] @ effects[:-1] < 0.2 * effects @ effects
    )
