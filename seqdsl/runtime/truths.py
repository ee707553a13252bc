"""The target column of labelled records, read under a fitted model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.runtime.cells import Cells
from seqdsl.runtime.label_reading import LabelFinder, coded_labels
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.records import Records, listed
from seqdsl.runtime.schema import Label, Target
from seqdsl.runtime.values import MISSING_NUMBERS, label_key, spell, tidy

NO_CLASS = -1


def renamer(
    renames: Sequence[tuple[Label, Label]], missing: Sequence[Label]
) -> Callable[[Any], str]:
    """Gives a target value's text after `labels=` and `missing=`."""
    new_texts = {spell(old): spell(new) for old, new in renames}
    finder = LabelFinder(new_texts | dict.fromkeys(map(spell, missing), ""))

    def rename(value: Any) -> str:
        renamed = finder.find(value)
        return tidy(value if renamed is None else renamed)

    return rename


def read_truths(records: Records, targets: Sequence[Target]) -> list[NDArray[Any]]:
    """For each target, class indices with `NO_CLASS` for missing, or numbers with NaN."""
    cells = records.select([target.name for target in targets])
    return [_read_truth(records, target, cells[target.name]) for target in targets]


def _read_truth(records: Records, target: Target, cells: Cells) -> NDArray[Any]:
    rename = renamer(target.renames, target.missing)
    if target.kind != "classes":
        if target.renames:
            cells = cells.mapped(rename)
        return read_numbers(records, target.name, cells, target.missing)
    coded = coded_labels(records, target.name, cells)
    index_of = {spell(label): index for index, label in enumerate(target.classes)}
    finder = LabelFinder({text: text for text in index_of})
    indices = np.full(len(coded.values), NO_CLASS, np.int64)
    unknown: dict[str, int] = {}
    for code, value in enumerate(coded.values):
        text = rename(value)
        if (label := finder.find_or_equate(text)) is not None:
            indices[code] = index_of[label]
        elif label_key(text) not in MISSING_NUMBERS:
            unknown.setdefault(text, code)
    if unknown:
        message = f"the model has no class {listed(unknown)}; it has {listed(target.classes)}"
        row = coded.first_row(next(iter(unknown.values())))
        raise records.error(
            message, _renaming_help(list(unknown), list(index_of)), target.name, row
        )
    return indices[coded.codes]


def labelled(truths: Sequence[NDArray[Any]]) -> NDArray[np.bool_]:
    """The rows that have every target."""
    known = [truth != NO_CLASS if truth.dtype.kind == "i" else ~np.isnan(truth) for truth in truths]
    whole_rows = [each.all(axis=tuple(range(1, each.ndim))) for each in known]
    return np.asarray(np.logical_and.reduce(whole_rows))


def _renaming_help(unknown: list[str], classes: list[str]) -> str:
    from difflib import get_close_matches

    pairs = [(old, *get_close_matches(old, classes, 1, 0.7), "...")[:2] for old in unknown[:4]]
    argument = ", ".join(f"{old!r}: {new!r}" for old, new in pairs)
    options = " ".join(f"--label {old!r} {new!r}" for old, new in pairs)
    return f"rename with labels={{{argument}}} in the Table, or evaluate with {options}"
