"""Fitting a target: its classes, or the scale that its numbers are trained on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from seqdsl.data import Category, Number, Table, Treatment
from seqdsl.errors import DeclarationError, Problem
from seqdsl.features.inference import holds_numbers
from seqdsl.features.numbers import Scaling
from seqdsl.runtime.cells import Cells
from seqdsl.runtime.label_reading import LabelFinder, any_padded, coded_labels
from seqdsl.runtime.records import Records, listed
from seqdsl.runtime.schema import Label, Scale, Target
from seqdsl.runtime.truths import renamer
from seqdsl.runtime.values import (
    MISSING_LABELS,
    MISSING_NUMBERS,
    label_key,
    plain_number,
    spell,
    tidy,
)

Task = Literal["classes", "number", "unscaled_number"]
"""What the loss wants of a target."""

MOST_CLASSES = 10_000
_MOST_FRACTIONAL_CLASSES = 12
_MOST_SPARSE_CLASSES = 50


class TargetFitter:
    def __init__(
        self,
        table: Table,
        name: str,
        task: Task,
        treatment: Treatment | None,
        missing: Sequence[Label],
    ) -> None:
        self.table, self.name, self.task, self.treatment = table, name, task, treatment
        kind: Literal["classes", "number"] = "classes" if task == "classes" else "number"
        renames = tuple((table.labels or {}).items())
        self.unfitted = Target(name, kind, renames=renames, missing=tuple(missing))

    def describe(self, records: Records, cells: Cells) -> Target:
        """The target with its classes, which are those of all rows so that any can be scored."""
        if self.treatment and not isinstance(
            self.treatment, Category if self.task == "classes" else Number
        ):
            wanted = "classes" if self.task == "classes" else "a number"
            message = f"the loss wants {wanted}, but the target {self.name!r} is {self.treatment}"
            raise self._error(message, "change the loss or the treatment", "columns")
        if isinstance(number := self.treatment, Number) and (
            number.clip or number.embedding or number.scale == "quantile"
        ):
            message = f"the target {self.name!r} cannot be clipped, embedded or ranked"
            raise self._error(message, 'use scale="standard", "robust" or "log" alone', "columns")
        rename = renamer(self.unfitted.renames, self.unfitted.missing)
        if self.task == "classes":
            self._check_missing(cells)
            texts = dict.fromkeys(map(rename, coded_labels(records, self.name, cells).values))
            return replace(self.unfitted, classes=self._classes(list(texts), len(cells)))
        renamed = cells.mapped(rename) if self.unfitted.renames else cells
        if not holds_numbers(renamed, self.unfitted.missing) and not self.treatment:
            examples = listed(map(tidy, renamed.coded().values[:3]))
            message = f"the loss wants a number, but {self.name!r} holds labels such as {examples}"
            raise self._error(message, "use a cross-entropy loss, or another target")
        return self.unfitted

    def scaled(self, target: Target, scaling: Callable[[Scale], Scaling]) -> Target:
        if self.task == "classes" or (self.task == "unscaled_number" and not self.treatment):
            return target
        scale = self.treatment.scale if isinstance(self.treatment, Number) else "standard"
        center, spread, log_offset = scaling(scale)
        return replace(target, center=center, spread=spread, log_offset=log_offset)

    def _classes(self, texts: list[str], rows: int) -> tuple[Label, ...]:
        classes = sorted(set(_typed(_without_missing(texts))))
        if len(classes) < 2:
            found = f"only the class {classes[0]!r}" if classes else "no values"
            raise self._error(f"the target {self.name!r} has {found}", "it needs two or more")
        fractional = isinstance(classes[0], float) and len(classes) > _MOST_FRACTIONAL_CLASSES
        rows_each = 2 if isinstance(classes[0], str) else 20
        sparse = len(classes) > max(_MOST_SPARSE_CLASSES, rows / rows_each)
        if (fractional or sparse) and not self.treatment:
            message = f"the loss wants classes, but {self.name!r} has {len(classes):,} values"
            help = (
                'to predict a number, use loss="mse" and end with Dense(1); '
                f"if they are classes, say columns={{{self.name!r}: Category()}}"
            )
            raise self._error(message, help)
        if len(classes) > MOST_CLASSES:
            message = f"{self.name!r} has {len(classes):,} classes; a target may have"
            raise self._error(f"{message} {MOST_CLASSES:,}", "merge them into groups")
        by_key: dict[str, Label] = {}
        for label in classes:
            if (other := by_key.setdefault(label_key(label), label)) != label:
                message = f"the target {self.name!r} has both {other!r} and {label!r}"
                raise self._error(message, f"if they are one, add labels={{{label!r}: {other!r}}}")
        return self._with_positive_last(classes)

    def _with_positive_last(self, classes: list[Label]) -> tuple[Label, ...]:
        if self.table.positive is None:
            return tuple(classes)
        found = LabelFinder({spell(label): spell(label) for label in classes}).find(
            self.table.positive
        )
        if found is None or len(classes) != 2:
            message = f"{self.table.positive!r} is not one of two classes of {self.name!r}"
            raise self._error(message, f"its classes are {listed(classes)}", "positive")
        return tuple(sorted(classes, key=lambda label: spell(label) == found))

    def _check_missing(self, cells: Cells) -> None:
        """A value that is missing table-wide would silently take a whole class with it."""
        if isinstance(self.table.missing, dict) or not self.unfitted.missing:
            return
        declared = LabelFinder({spell(value): "" for value in self.unfitted.missing})
        for text in _without_missing([tidy(value) for value in cells.coded().values]):
            if declared.find(text) is not None:
                message = (
                    f"{text!r} is declared missing everywhere, but is a class of {self.name!r}"
                )
                help = f"name the columns where it is missing: missing={{'column': {text!r}, ...}}"
                raise self._error(message, help, "missing")

    def _error(self, message: str, help: str, argument: str = "target") -> DeclarationError:
        return DeclarationError(Problem(message, help, self.table, argument))


def _without_missing(texts: list[str]) -> list[str]:
    """Words such as "None" and "-" are classes among words, and "NA" among codes such as "EU"."""
    sure = [text for text in texts if label_key(text) not in MISSING_NUMBERS]
    if sure and not isinstance(_typed(sure)[0], str):
        return sure
    codes = all(len(text) > 1 and text.isalpha() and text.isupper() for text in sure)
    return [t for t in texts if label_key(t) not in MISSING_LABELS and (t != "NA" or codes)]


def _typed(texts: list[str]) -> list[Label]:
    """Booleans, integers or floats if every text is one."""
    keys = [label_key(text) for text in texts]
    if set(keys) <= {"true", "false"}:
        return [key == "true" for key in keys]
    numbers = [
        number
        for text in texts
        if not text.strip("+-0123456789.,eE") and text[-1].isdigit() and not any_padded([text])
        if (number := plain_number(text)) is not None and abs(number) < 2**53
    ]
    if len(numbers) < len(texts):
        return list(texts)
    return [*map(int, numbers)] if all(n.is_integer() for n in numbers) else [*numbers]
