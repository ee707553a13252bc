"""Columns that give the target away, and so make a model look better than it will be."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.features.rows import Rows, Split
from seqdsl.runtime.records import listed
from seqdsl.runtime.schema import PACKED_INPUT, Schema

Array = NDArray[Any]

_FEWEST_ROWS, _MOST_ROWS = 200, 4000
_MOST_TERMS = 3
_MOST_COLUMNS_TO_COMBINE = 200


def sampled(split: Split) -> Rows:
    rows = split.sample()
    return rows.take(slice(None, None, 1 + len(rows) // _MOST_ROWS))


def raw_numbers(schema: Schema, rows: Rows) -> dict[str, Array]:
    names = [column.name for column in schema.numbers]
    if schema.packs_numbers:
        return dict(zip(names, rows.feeds[PACKED_INPUT].T, strict=True))
    return {name: rows.feeds[schema.input_names[name]] for name in names}


def find_leaks(schema: Schema, split: Split) -> dict[str, list[str]]:
    """For each target, the columns that alone, or as a short sum, are all but equal to it."""
    if schema.arrays or len(split) < _FEWEST_ROWS:
        return {}
    rows = sampled(split)
    numbers, leaks = raw_numbers(schema, rows), {}
    for target, truth in zip(schema.targets, rows.truths, strict=True):
        if target.classes:
            labels = {
                c.name: label_codes(rows.feeds[schema.input_names[c.name]])
                for c in schema.categories
            }
            found = [name for name, x in numbers.items() if _orders_classes(x, truth)]
            found += [name for name, x in labels.items() if _names_classes(x, truth)]
        else:
            found = [name for name, x in numbers.items() if _ranks_alike(x, truth)]
            found = found or _terms_of_a_sum(numbers, truth)
        if found:
            leaks[target.name] = found
    return leaks


def leak_notes(schema: Schema, rows: Split) -> Iterator[str]:
    for target, columns in find_leaks(schema, rows).items():
        yield (
            f"{target!r} can be read off {listed(columns)}, which gives the target away; "
            "drop what will not be known when scoring"
        )


def label_codes(labels: Array) -> Array:
    code_of = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(code_of.get, labels), np.intp)


def _names_classes(codes: Array, truth: Array) -> bool:
    """Whether each code goes with one class, with enough rows a code for that to be no accident."""
    sizes = np.bincount(truth)
    others = len(truth) - sizes.max()
    if others < 20 or codes.max() >= len(truth) / 20:
        return False
    table = np.bincount(codes * len(sizes) + truth, minlength=(codes.max() + 1) * len(sizes))
    return bool(len(truth) - table.reshape(-1, len(sizes)).max(1).sum() <= others / 500)


def _orders_classes(x: Array, truth: Array) -> bool:
    """Whether each class has a stretch of values to itself. Missing counts as the largest."""
    _, codes = np.unique(x, return_inverse=True)
    changes = np.count_nonzero(np.diff(truth[np.argsort(codes, kind="stable")]))
    stretches = np.empty(codes.max() + 1, np.intp)
    stretches[codes] = truth
    return changes <= 2 * truth.max() and _names_classes(stretches[codes], truth)


def _ranks_alike(x: Array, truth: Array) -> bool:
    known = np.isfinite(x)
    if known.mean() < 0.9 or np.ptp(x[known]) == 0 or np.ptp(truth[known]) == 0:
        return False
    ranks = [np.searchsorted(np.sort(each), each) for each in (x[known], truth[known])]
    return bool(abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) > 0.9999)


def _terms_of_a_sum(numbers: dict[str, Array], truth: Array) -> list[str]:
    whole = {name: x for name, x in numbers.items() if (np.abs(x) < 1e100).all() and np.ptp(x)}
    if (
        not 0 < len(whole) <= min(_MOST_COLUMNS_TO_COMBINE, len(truth) / 5)
        or not 0 < np.ptp(truth) < 1e100
    ):
        return []
    table = np.column_stack([*whole.values(), truth])
    table = (table - table.mean(0)) / table.std(0)
    factors = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=None)[0]
    terms = [name for name, factor in zip(whole, factors, strict=True) if abs(factor) > 1e-3]
    exact = np.std(table[:, :-1] @ factors - table[:, -1]) < 1e-3
    return terms if exact and len(terms) <= _MOST_TERMS else []
