"""The words that say where a model's data is, and what cannot be inferred about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from pathlib import Path
from re import fullmatch
from typing import Annotated, Any, ClassVar, Literal

from seqdsl.errors import Problem
from seqdsl.vocabulary.values import Count, Rule, Share
from seqdsl.vocabulary.word import Word

__all__ = ["Arrays", "Category", "Number", "Table"]

ColumnKey = str | int
Cell = bool | int | float | str
Frame = Annotated[Any, Rule("a DataFrame", lambda value: hasattr(value, "columns"))]
Digest = Annotated[
    str, Rule("64 hexadecimal digits", lambda s: bool(fullmatch(r"(?i)[\da-f]{64}", s)))
]


class Treatment(Word, abstract=True):
    """How one column becomes numbers."""

    noun = "a treatment such as Number() or Category()"


class Number(Treatment):
    """A column of numbers. Missing values become the training median."""

    scale: Literal["standard", "robust", "log", "none"] = "standard"
    """By mean and deviation; by median and quartiles; "standard" after a logarithm; or not."""


class Category(Treatment):
    """A column of labels: one-hot, or embedded when it has many."""

    dimensions: Count | None = None
    """Embed the labels in this many dimensions, however few they are."""


class Source(Word, abstract=True):
    """Where rows come from."""

    noun = "a Table or Arrays"
    locations: ClassVar[Mapping[str, str]] = {"source": "sha256"}
    """The fields that hold a path or an address, each with the field of its hash."""

    source: str | Frame | None = None
    """A path (relative to the spec), an https address, or in Python a DataFrame."""
    _: KW_ONLY
    sha256: Digest | None = None
    """The hash of the file at an address, which is downloaded once into the user's cache."""

    folder = Path()  # What relative paths start from; a spec sets it to its own folder.

    def problems(self) -> Iterator[Problem]:
        for location, digest in self.locations.items():
            where = getattr(self, location)
            if not is_address(where):
                continue
            if not where.startswith("https://"):
                help = "use an https address, or download the file and give its path"
                yield Problem("only https addresses are read", help, self, location)
            elif getattr(self, digest) is None:
                help = f'add {digest}="..." with what sha256sum prints for the file'
                yield Problem("an address needs the hash of its file", help, self, location)


class Table(Source):
    """Rows of raw values. Preprocessing is fitted on its training rows, and is exported."""

    locations: ClassVar[Mapping[str, str]] = {"source": "sha256", "test": "test_sha256"}

    target: ColumnKey | Sequence[ColumnKey]
    """The column to predict, by name or 0-based position (-1 is the last); several as a list."""
    _: KW_ONLY
    drop: ColumnKey | Sequence[ColumnKey] = ()
    """Columns to leave out."""
    columns: Mapping[ColumnKey, Treatment] | None = None
    """Treatments that override what is inferred, for targets too."""
    missing: Cell | Sequence[Cell] | Mapping[ColumnKey, Cell | Sequence[Cell]] = ()
    """Extra spellings of missing, for the whole table or per column."""
    names: Sequence[str] | None = None
    """The column names of a file with no header."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers (such as 1,234) do not show it."""
    labels: Mapping[Cell, Cell] | None = None
    """Renames target labels."""
    positive: Cell | None = None
    """The positive class. By default it is the last in sorted order."""
    test_split: Share = 0.0
    """The share of rows held out for testing."""
    test: str | Frame | None = None
    """A second, labelled table to test on."""
    test_sha256: Digest | None = None
    """The hash of `test`, when that is an address."""

    @property
    def targets(self) -> tuple[ColumnKey, ...]:
        return (self.target,) if isinstance(self.target, str | int) else tuple(self.target)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if not self.targets:
            yield Problem("a Table needs a target", "name the column to predict", self, "target")
        if self.test is not None and self.test_split:
            yield Problem("a Table takes test or test_split, not both", "keep one", self, "test")


class Arrays(Source):
    """An `.npz` file with `x_train`, `y_train` and perhaps `x_test`, `y_test`, used as they are."""


def is_address(source: object) -> bool:
    return isinstance(source, str) and "://" in source
