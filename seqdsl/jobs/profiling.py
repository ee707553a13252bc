"""What `seqdsl init` works out about a table before it writes a spec."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from seqdsl.data import Category, Date, Table, Treatment
from seqdsl.errors import raise_problems
from seqdsl.features.dataset import glimpse, load_table
from seqdsl.features.draft import Dataset, Order
from seqdsl.features.inference import holds_numbers
from seqdsl.features.leaks import find_leaks, raw_numbers, sampled
from seqdsl.features.plan import Plan
from seqdsl.features.targets import Task
from seqdsl.jobs.noise import unexplained_share
from seqdsl.jobs.target_scale import TargetScale, choose_scale
from seqdsl.runtime.dates import written_moments
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.records import listed
from seqdsl.runtime.schema import NumberColumn, Schema
from seqdsl.vocabulary.word import snake_case

Kind = Literal["classification", "regression"]

_MOST_NUMBERED_CLASSES = 20
_SENTINEL = re.compile(r"-[1-9]00+|-?99+")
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
    treatments: dict[str, Treatment]
    """For numbers that are codes or dates."""
    target: TargetScale
    shares: list[float]
    """Of each of the target's classes."""
    notes: list[str]


def profile(table: Table, kind: Kind | None) -> Profile:
    task = _task(table, kind)
    if kind == "classification":
        table = table.replace(columns={table.targets[0]: Category()})
    dataset = load_table(table, Order([task], seed=0))
    schema, rows = dataset.schema, dataset.splits["train"].sample()
    dropped = dict(dataset.left_out)
    leaks = [name for found in find_leaks(schema, rows).values() for name in found]
    if len(leaks) < len(schema.features):
        dropped |= dict.fromkeys(leaks, "gives the target away")
    schema = replace(
        schema,
        numbers=tuple(c for c in schema.numbers if c.name not in dropped),
        categories=tuple(c for c in schema.categories if c.name not in dropped),
    )
    treatments: dict[str, Treatment] = dict.fromkeys(_codes(dataset), Category())
    treatments |= {c.name: Date() for c in schema.numbers if _holds_compact_dates(c, dataset)}
    treatments = {name: each for name, each in treatments.items() if name not in dropped}
    notes = [text for text in dataset.notes if not text.startswith("left out as")]
    notes += _notes_on_sentinels(dataset)
    shares = (np.bincount(rows.truths[0]) / len(rows)).tolist() if task == "classes" else []
    noise_of = partial(unexplained_share, dataset.schema, dropped=set(dropped))
    target = TargetScale(noise_of(rows)) if shares else choose_scale(rows, noise_of)
    if target.wild:
        notes.append(
            f"{schema.targets[0].name!r} has values far from all others, such as "
            f"{target.wild[0]:g}; the spec limits their pull, but check whether they are mistakes"
        )
    return Profile(
        table, schema, len(dataset.splits["train"]), dropped, treatments, target, shares, notes
    )


def _task(table: Table, kind: Kind | None) -> Task:
    if kind:
        return "classes" if kind == "classification" else "number"
    records = glimpse(table)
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


def _holds_compact_dates(column: NumberColumn, dataset: Dataset) -> bool:
    if column.date or not 1900_01_01 <= column.low <= column.high <= 2100_12_31:
        return False
    values = raw_numbers(dataset.schema, sampled(dataset.splits["train"]))[column.name]
    texts = (f"{value:.1f}".removesuffix(".0") for value in np.unique(values[~np.isnan(values)]))
    return all(written_moments(f"{text[:4]}-{text[4:6]}-{text[6:]}") for text in texts)


def _notes_on_sentinels(dataset: Dataset) -> list[str]:
    """A value such as -999 that recurs far from all others usually stands for missing."""
    schema, rows = dataset.schema, sampled(dataset.splits["train"])
    columns = raw_numbers(schema, rows)
    if not schema.targets[0].classes:
        columns[schema.targets[0].name] = rows.truths[0]
    suspects: dict[str, list[str]] = {}
    for name, values in columns.items():
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        for end, neighbour in ((0, 1), (-1, -2)) if len(distinct) > 10 else ():
            text, gap = f"{distinct[end]:g}", abs(distinct[end] - distinct[neighbour])
            if _SENTINEL.fullmatch(text) and counts[end] > 2 and gap > abs(distinct[end]) / 2:
                suspects.setdefault(text, []).append(name)
    return [
        f"{text} stands apart in {listed(names, 4)}; if it means missing, pass --missing {text}"
        for text, names in suspects.items()
    ]
