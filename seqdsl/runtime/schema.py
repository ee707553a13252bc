"""What a model reads and answers, with everything that was fitted on its training rows."""

from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

Label = bool | int | float | str
DecimalMark = Literal[".", ","]
Scale = Literal["standard", "robust", "quantile", "log", "none"]

PACKED_INPUT = "numbers"
MOST_NUMBER_INPUTS = 64  # A call's cost grows with the square of the number of inputs.
QUANTILE_LEVELS = tuple((tenth + 0.5) / 10 for tenth in range(10))


@dataclass(frozen=True)
class Target:
    """An answer. A number is trained as `(t - center) / spread`, where `t` is the value itself
    or `log(value + log_offset)`. Of two classes, the last is the positive one."""

    name: str
    kind: Literal["classes", "number", "flags"]
    classes: tuple[Label, ...] = ()
    shape: tuple[int, ...] = ()
    center: float = 0.0
    spread: float = 1.0
    log_offset: float | None = None
    renames: tuple[tuple[Label, Label], ...] = ()
    missing: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Uncertainty:
    """What was fitted on held-out rows for one target, after training."""

    target: str
    scale: float = 1.0
    shift: float = 0.0
    """Probabilities come from `logits * scale + shift`."""
    threshold: float | None = None
    """The probability of the positive class from which it is predicted."""
    coverage: float | None = None
    reach: tuple[float, ...] = ()
    """`(a, b, least)`: intervals reach `max(a + b * y, least)` either side of the scaled `y`."""


class NumberEmbedding(NamedTuple):
    kind: Literal["piecewise", "periodic"]
    size: int
    dimensions: int
    sigma: float = 0.0


@dataclass(frozen=True)
class NumberColumn:
    """Missing values become `fill`; then the column is scaled as a number `Target` is."""

    name: str
    scale: Scale = "standard"
    fill: float = 0.0
    center: float = 0.0
    spread: float = 1.0
    log_offset: float | None = None
    low: float = 0.0
    high: float = 0.0
    missing: tuple[Label, ...] = ()
    """The spellings of missing that were declared."""
    missing_count: int = 0
    decimal: DecimalMark | None = None
    percent: bool = False
    """Whether training wrote the values with a percent sign."""
    knots: tuple[tuple[float, float], ...] = ()
    """Under the quantile scale: values, each with what it becomes."""
    clip: float | None = None
    embeddings: tuple[NumberEmbedding, ...] = ()
    date: bool = False
    """Whether the numbers are Unix seconds, which may arrive as text."""
    day_first: bool | None = None
    cycles: tuple[float, ...] = ()
    """Periods in seconds. The network gets a sine and a cosine of each."""
    count: int = 0
    """The training rows with a value."""
    quantiles: tuple[tuple[float, float], ...] = ()
    """Those at `QUANTILE_LEVELS` without repeats, each with the share of values at or below it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "embeddings", tuple(NumberEmbedding(*e) for e in self.embeddings))


@dataclass(frozen=True)
class CategoryColumn:
    """Its slots are the labels, then missing and then rare, where training has those."""

    name: str
    labels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    """Each slot's share of the training rows."""
    dimensions: int | None = None
    """The size of the embedding, or None for one-hot."""
    spellings: tuple[tuple[str, int], ...] = ()
    """The other ways in which training wrote a slot."""
    missing: tuple[Label, ...] = ()
    missing_count: int = 0
    rare_count: int = 0
    """How many labels share the rare slot."""

    @property
    def unseen_slot(self) -> int:
        """The rare slot, else one past the last, which stands for the average label."""
        return len(self.shares) - bool(self.rare_count)

    @property
    def missing_slot(self) -> int:
        return len(self.labels) if self.missing_count else self.unseen_slot

    @property
    def slots(self) -> dict[str, int]:
        """Every text that the graph knows."""
        labels = {label: slot for slot, label in enumerate(self.labels)}
        return {"": self.missing_slot, **dict(self.spellings), **labels}


@dataclass(frozen=True)
class ArrayInput:
    """An array that is used as it is. `columns` are those of the DataFrame it came from."""

    name: str
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Schema:
    numbers: tuple[NumberColumn, ...] = ()
    categories: tuple[CategoryColumn, ...] = ()
    arrays: tuple[ArrayInput, ...] = ()
    targets: tuple[Target, ...] = ()
    layout: tuple[str, ...] = ()
    """Every column of the training table in order, which is how rows without names are read."""
    uncertainty: tuple[Uncertainty, ...] = ()
    weighs_columns: bool = False

    @property
    def number_width(self) -> int:
        return len(self.numbers) + 2 * sum(len(column.cycles) for column in self.numbers)

    @property
    def width(self) -> int:
        """How many values the network gets for a row of a table."""
        embedded = sum(each.dimensions for column in self.numbers for each in column.embeddings)
        of_categories = sum(c.dimensions or len(c.shares) for c in self.categories)
        return self.number_width + embedded + of_categories

    @property
    def packs_numbers(self) -> bool:
        return len(self.numbers) > MOST_NUMBER_INPUTS

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The names of the columns that the model reads."""
        of_arrays = [name for array in self.arrays for name in array.columns or ()]
        return (*(c.name for c in self.numbers), *(c.name for c in self.categories), *of_arrays)

    @cached_property
    def input_names(self) -> dict[str, str]:
        """Each column's input: its own name, after `input_` if that is empty or reserved."""
        reserved = {"", *(name for target in self.targets for name in self.output_names(target))}
        numeric = [target for target in self.targets if target.kind == "number"]
        reserved.update(name for target in numeric for name in self.interval_names(target))
        if self.packs_numbers:
            reserved.add(PACKED_INPUT)
        taken = reserved | set(self.features)
        names = {}
        for column in self.features:
            name = column
            while column in reserved and name in taken:
                name = f"input_{name}"
            taken.add(name)
            names[column] = name
        return names

    def suffix(self, target: Target) -> str:
        """What tells this target's outputs and metrics from those of the others."""
        return f"_{target.name}" if len(self.targets) > 1 else ""

    def output_names(self, target: Target) -> tuple[str, str]:
        return f"prediction{self.suffix(target)}", f"probabilities{self.suffix(target)}"

    def interval_names(self, target: Target) -> tuple[str, str]:
        return f"lower{self.suffix(target)}", f"upper{self.suffix(target)}"

    def uncertainty_of(self, target: Target) -> Uncertainty:
        fitted = (each for each in self.uncertainty if each.target == target.name)
        return next(fitted, Uncertainty(target.name))

    def to_json(self) -> dict[str, Any]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: _nested(list, value) for name, value in parts.items()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        def read(kind: Any, key: str) -> tuple[Any, ...]:
            names = {field.name for field in fields(kind)}
            return tuple(
                kind(**{name: _nested(tuple, item[name]) for name in names & item.keys()})
                for item in data[key]
            )

        return cls(
            read(NumberColumn, "numbers"),
            read(CategoryColumn, "categories"),
            read(ArrayInput, "arrays"),
            read(Target, "targets"),
            tuple(data["layout"]),
            read(Uncertainty, "uncertainty"),
            data.get("weighs_columns", False),
        )


def _nested(sequence: type, value: Any) -> Any:
    """The value with all its lists and tuples as one of the two."""
    if isinstance(value, list | tuple):
        flat = set(map(type, value)) <= {str, float, int}
        return sequence(value if flat else (_nested(sequence, item) for item in value))
    if is_dataclass(value):
        return {
            field.name: _nested(sequence, getattr(value, field.name)) for field in fields(value)
        }
    return value
