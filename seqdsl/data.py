"""The words that say where a model's data is, and what cannot be inferred about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from pathlib import Path
from re import fullmatch
from typing import Annotated, Any, ClassVar, Literal

from seqdsl.errors import Problem
from seqdsl.vocabulary.values import Positive, Rule, Share
from seqdsl.vocabulary.word import Word

__all__ = ["Arrays", "Category", "Date", "Number", "Periodic", "PiecewiseLinear", "Table"]

Small = Annotated[int, Rule("a whole number from 1 to 1024", lambda n: 1 <= n <= 1024)]
ColumnKey = str | int
Cell = bool | int | float | str
Frame = Annotated[Any, Rule("a DataFrame", lambda value: hasattr(value, "columns"))]
Digest = Annotated[
    str, Rule("64 hexadecimal digits", lambda s: bool(fullmatch(r"(?i)[\da-f]{64}", s)))
]


class Treatment(Word, abstract=True):
    """How one column becomes numbers."""

    noun = "a treatment such as Number() or Category()"


class NumberEmbedding(Word, abstract=True):
    """A learnt vector for a number, which the network gets beside the number itself."""

    noun = "PiecewiseLinear() or Periodic()"

    _: KW_ONLY
    dimensions: Small = 8
    """The length of the vector."""


class PiecewiseLinear(NumberEmbedding):
    """A vector that runs straight between quantiles, so that the network can learn sharp steps."""

    bins: Small = 32
    """The number of stretches."""


class Periodic(NumberEmbedding):
    """A vector made of waves whose frequencies are learnt, for smooth but intricate effects."""

    frequencies: Small = 16
    """The number of waves."""
    sigma: Positive = 0.3
    """The spread of their first frequencies, in turns for each unit of the scaled number."""


class Number(Treatment):
    """A column of numbers. Missing values become the training median."""

    scale: Literal["standard", "robust", "quantile", "log", "none"] = "standard"
    """By mean and deviation; median and quartiles; rank; "standard" after a logarithm; or not."""
    _: KW_ONLY
    clip: Positive | None = None
    """A bound that scaled values approach softly: `x / sqrt(1 + (x / clip) ** 2)`."""
    embedding: NumberEmbedding | Sequence[NumberEmbedding] = ()
    """One embedding or several. A column of only two values gets none."""


class Date(Treatment):
    """A column of dates or times. It becomes a trend, and waves for the day, week and year."""

    _: KW_ONLY
    day_first: bool | None = None
    """How to read 01/02/2024, where no value of the column shows it."""


class Category(Treatment):
    """A column of labels: one-hot, or embedded when it has many."""

    dimensions: Small | None = None
    """Embed the labels in this many dimensions, however few they are."""


class Source(Word, abstract=True):
    """Where rows come from."""

    noun = "a Table or Arrays"
    locations: ClassVar[Mapping[str, str]] = {"source": "sha256"}
    """The fields that hold a path or an address, each with the field of its hash."""

    source: str | Frame | None = None
    """A path from the spec or an https address; for a Table also a folder, pattern or DataFrame."""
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
    """Rows of raw values, in a file or in shards. Its preprocessing is exported with the model."""

    locations: ClassVar[Mapping[str, str]] = {"source": "sha256", "test": "test_sha256"}

    target: ColumnKey | Sequence[ColumnKey]
    """The column to predict, by name or 0-based position (-1 is the last); several as a list."""
    _: KW_ONLY
    drop: ColumnKey | Sequence[ColumnKey] = ()
    """Columns to leave out."""
    columns: Mapping[ColumnKey, Treatment] | None = None
    """Treatments that override what is inferred, for targets too."""
    numbers: Number | None = None
    """The treatment of every column that is inferred to hold numbers."""
    weigh_columns: bool = False
    """Whether to learn a factor for each column, so that those which tell little can fade."""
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
    order_by: ColumnKey | None = None
    """A column of dates or numbers. Every split holds out the latest rows."""
    group_by: ColumnKey | None = None
    """A column such as a customer's id. No split parts rows that share its value."""
    test_sha256: Digest | None = None
    """The hash of `test`, when that is an address."""
    stream: bool | None = None
    """Whether to train from disk instead of from memory; by default, past 256 MB."""

    @property
    def targets(self) -> tuple[ColumnKey, ...]:
        return (self.target,) if isinstance(self.target, str | int) else tuple(self.target)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if not self.targets:
            yield Problem("a Table needs a target", "name the column to predict", self, "target")
        if self.order_by is not None and self.group_by is not None:
            message = "a Table takes order_by or group_by, not both"
            yield Problem(message, "keep one", self, "group_by")
        if self.stream and hasattr(self.source, "columns"):
            yield Problem("a DataFrame cannot be streamed", "give its files", self, "stream")
        if self.test is not None and self.test_split:
            yield Problem("a Table takes test or test_split, not both", "keep one", self, "test")


class Arrays(Source):
    """An `.npz` file with `x_train`, `y_train` and perhaps `x_test`, `y_test`, used as they are."""


def is_address(source: object) -> bool:
    return isinstance(source, str) and "://" in source
