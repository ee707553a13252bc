"""A Table's arguments, matched to the columns of its file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from seqdsl.data import ColumnKey, Date, Number, Table, Treatment
from seqdsl.errors import Problem, did_you_mean
from seqdsl.runtime.records import Records, listed, positional_name
from seqdsl.runtime.schema import Label


class Plan:
    """What was asked for each column, by name, and every argument that fits no column."""

    def __init__(self, table: Table, records: Records, weight: Any = None) -> None:
        self._table, self._records = table, records
        self.problems: list[Problem] = []
        self.targets = [self._name(key, "target") for key in table.targets]
        self.dropped = {self._name(key, "drop") for key in as_tuple(table.drop)}
        self.treatments: dict[str | None, Treatment] = {
            self._name(key, "columns"): treatment
            for key, treatment in (table.columns or {}).items()
        }
        self.left_out: dict[str, str] = {}
        self.numbers = table.numbers or Number()
        self.order_by = self._role(table.order_by, "order_by")
        self.group_by = self._role(table.group_by, "group_by")
        self.weight = self._role(weight, "sample_weight")
        # A group is new whenever it is tested, and a weight is not known when scoring.
        self.dropped |= {self.group_by, self.weight} - self.treatments.keys() - {*self.targets}
        for name, treatment in self.treatments.items():
            if isinstance(treatment, Date) and treatment.day_first is not None and name:
                records.date_orders[name] = treatment.day_first
        everywhere = () if isinstance(table.missing, Mapping) else as_tuple(table.missing)
        self.missing: dict[str | None, tuple[Label, ...]] = defaultdict(lambda: everywhere)
        if isinstance(table.missing, Mapping):
            for key, values in table.missing.items():
                self.missing[self._name(key, "missing")] = as_tuple(values)
        for name in dict.fromkeys(filter(None, self.targets)):
            if name in self.dropped:
                self._report(f"the target {name!r} is dropped", "take it out of drop", "drop")
            if self.targets.count(name) > 1:
                self._report(f"{name!r} is a target twice", "name it once", "target")

    def _role(self, key: Any, argument: str) -> str | None:
        return self._name(key, argument) if isinstance(key, str | int) else None

    def _name(self, key: ColumnKey, argument: str) -> str | None:
        names = self._records.names or ()
        position = self._records.position(key) if isinstance(key, str) else key
        if position is not None and -len(names) <= position < len(names):
            return names[position]
        help = f"it has {len(names)}, counted from 0: {listed(names, 30)}"
        if isinstance(key, str) and positional_name(0) in names:
            help = "it has no header: give a position (-1 is the last), or add names=[...]"
        elif isinstance(key, str):
            help = did_you_mean(key, names) or f"its columns are {listed(names, 30)}"
        self._report(f"{self._records.origin or 'the table'} has no column {key!r}", help, argument)
        return None

    def _report(self, message: str, help: str, argument: str) -> None:
        self.problems.append(Problem(message, help, self._table, argument))


def named_columns(table: Table) -> list[str]:
    """The names that the Table mentions, by which a file's header is recognised."""
    per_column = table.missing if isinstance(table.missing, Mapping) else ()
    keys: tuple[Any, ...] = (
        *table.targets,
        *as_tuple(table.drop),
        *(table.columns or ()),
        *per_column,
    )
    keys += (table.order_by, table.group_by)
    return [key for key in (*keys, *(table.names or ())) if isinstance(key, str)]


def as_tuple(value: Any) -> tuple[Any, ...]:
    several = isinstance(value, Sequence) and not isinstance(value, str)
    return tuple(value) if several else (value,)
