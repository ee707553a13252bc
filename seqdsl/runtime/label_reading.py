"""Finding the label that a raw value means."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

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
NESTED = (list, tuple, dict, set)


class LabelFinder:
    """Finds a value by its exact text, else by its key, else by the number or truth it means."""

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self.exact = meanings

    def find(self, value: Any) -> str | None:
        if (label := self.exact.get(spell(value))) is not None:
            return label
        if (label := self._by_key.get(label_key(value))) is not None:
            return label
        # "007" is not the label "7", but pandas reads the label "007" as the number 7.
        return None if is_padded(value) else self._by_worth.get(_worth(value))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {label_key(text): label for text, label in self.exact.items()}

    @cached_property
    def _by_worth(self) -> dict[float | None, str]:
        labels = {text: label for text, label in self.exact.items() if label}
        pairs = {(_worth(text), label) for text, label in labels.items()}
        # "N" is only a no among truths, not among the points of the compass.
        if any(worth is None for worth, _ in pairs) or len({*labels.values()}) > 2:
            return _unambiguous({(plain_number(text), label) for text, label in labels.items()})
        return _unambiguous(pairs)


class CategoryReader(LabelFinder):
    """Gives the text that the graph knows a value by: a label, empty for missing, or `UNSEEN`."""

    def __init__(self, column: CategoryColumn) -> None:
        texts = (*column.labels, "", "")
        declared = dict.fromkeys(map(spell, column.missing), "")
        super().__init__({text: texts[slot] for text, slot in column.slots.items()} | declared)

    def read(self, value: Any) -> str:
        if (label := self.find(value)) is not None:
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


def is_padded(value: Any) -> bool:
    """Whether it is a code like "007", whose zeros a number would lose."""
    text = tidy(value)
    return len(text) > 1 and text[0] == "0" and text.isdigit()


def _worth(value: Any) -> float | None:
    return TRUTH_WORDS.get(label_key(value), plain_number(value))


def _unambiguous(pairs: set[tuple[float | None, str]]) -> dict[float | None, str]:
    counts = Counter(worth for worth, _ in pairs)
    return {worth: label for worth, label in pairs if worth is not None and counts[worth] == 1}
