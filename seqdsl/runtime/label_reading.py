"""Finding the label that a raw value means."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from seqdsl.runtime.cells import Cells, Coded
from seqdsl.runtime.records import Records
from seqdsl.runtime.schema import CategoryColumn
from seqdsl.runtime.values import (
    LABEL_OR_MISSING,
    MISSING_LABELS,
    TRUTH_WORDS,
    label_key,
    plain_number,
    spell,
    tidy,
)

UNSEEN = "\x1funseen"
"""Fed for a label that training never saw. No tidied label starts with a separator."""
NESTED = (list, tuple, dict, set, np.ndarray)
_PADDED = re.compile(r"\0[\s']*0\d+[\s']*\0")


class LabelFinder:
    """Finds what a value stands for by its exact text, else by its key, else by its number."""

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self.exact = meanings

    def find(self, value: Any) -> str | None:
        if (label := self.exact.get(spell(value))) is not None:
            return label
        if (label := self._by_key.get(label_key(value))) is not None:
            return label
        # "007" is not the label "7", but pandas reads the label "007" as the number 7.
        if not self._by_number or any_padded([value]):
            return None
        return self._by_number.get(plain_number(value))

    def find_or_equate(self, value: Any) -> str | None:
        """Also takes true, yes and 1 for each other, where the labels are a yes and a no."""
        label = self.find(value)
        return self._by_truth.get(_worth(value)) if label is None else label

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {label_key(text): label for text, label in self.exact.items()}

    @cached_property
    def _by_number(self) -> dict[float | None, str]:
        pairs = {(plain_number(text), label) for text, label in self.exact.items()}
        counts = Counter(number for number, _ in pairs)
        return {n: label for n, label in pairs if n is not None and counts[n] == 1}

    @cached_property
    def _by_truth(self) -> dict[float | None, str]:
        labels = set(self.exact.values()) - {""}
        by_truth = {_worth(label): label for label in labels} if len(labels) == 2 else {}
        return by_truth if by_truth.keys() == {0, 1} else {}


class CategoryReader(LabelFinder):
    """Gives the text that the graph knows a value by: a label, empty for missing, or `UNSEEN`."""

    def __init__(self, column: CategoryColumn) -> None:
        texts = (*column.labels, "", "")
        declared = dict.fromkeys(map(spell, column.missing), "")
        super().__init__({text: texts[slot] for text, slot in column.slots.items()} | declared)

    def read(self, value: Any) -> str:
        if value is None or (type(value) is float and value != value):
            return ""
        if (label := self.find_or_equate(value)) is not None:
            return label
        missing = label_key(value) in MISSING_LABELS or tidy(value) in LABEL_OR_MISSING
        return "" if missing else UNSEEN


def coded_labels(records: Records, name: str, cells: Cells) -> Coded:
    coded = cells.coded()
    for code, value in enumerate(coded.values):
        if isinstance(value, NESTED):
            message = f"a {type(value).__name__} is not a single value"
            raise records.error(message, "flatten or drop the column", name, coded.first_row(code))
    return coded


def any_padded(values: Iterable[Any]) -> bool:
    """Whether one is a code like "007", whose zeros a number would lose."""
    return bool(_PADDED.search("\0".join(["", *(v for v in values if isinstance(v, str)), ""])))


def _worth(value: Any) -> float | None:
    return TRUTH_WORDS.get(label_key(value), plain_number(value))
