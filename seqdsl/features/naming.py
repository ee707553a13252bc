"""A Table's source as records, with a name for each column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from seqdsl.data import Table
from seqdsl.errors import DeclarationError, Problem
from seqdsl.features.plan import named_columns
from seqdsl.runtime.records import Records, as_records, column_names, positional_name
from seqdsl.runtime.schema import Schema
from seqdsl.tables.aligning import read_whole
from seqdsl.tables.headers import Hints
from seqdsl.tables.shards import Shard, find_shards, plain_size
from seqdsl.tables.sources import is_sharded, locate, shard_folder

# A size, and not the memory that is free, so that a seed gives one model on every machine.
STREAMED_FROM_BYTES = 2**28


class Files(NamedTuple):
    table: Table
    location: str
    """The Table's field that names them."""
    origin: str
    shards: Sequence[Shard]
    remarks: Sequence[str]

    def streams(self) -> bool:
        if self.table.stream is None:
            return plain_size(self.shards) > STREAMED_FROM_BYTES
        return self.table.stream

    def hints(self, schema: Schema | None, notes: list[str]) -> Hints:
        notes += self.remarks
        known = (*named_columns(self.table), *(schema.layout if schema else ()))
        return Hints(known, self.table.decimal, notes.append)


def files_of(table: Table, location: str = "source") -> Files | None:
    """None for a DataFrame."""
    source = getattr(table, location)
    if source is not None and not isinstance(source, str):
        return None
    path = locate(table, location)
    origin = (
        path.relative_to(shard_folder(path).parent).as_posix() if is_sharded(path) else path.name
    )
    remarks: list[str] = []
    return Files(table, location, origin, find_shards(path, remarks.append), remarks)


def read_named(
    table: Table,
    files: Files | None,
    schema: Schema | None,
    notes: list[str],
    location: str = "source",
) -> Records:
    """All of it, in memory. `files` are those that `files_of` found."""
    if files:
        records = read_whole(files.shards, files.hints(schema, notes), files.origin)
    else:
        given = as_records(getattr(table, location))
        records = replace(given, decimal=table.decimal, date_orders={})
    return named(table, records, schema, notes, location)


def named(
    table: Table, records: Records, schema: Schema | None, notes: list[str], location: str
) -> Records:
    """Without the empty columns that stray separators leave."""
    if records.decimal == "," and not table.decimal:
        notes.append(f"{records.origin}: numbers are read with a decimal comma")
    if not len(records):
        message = f"{records.origin or 'the table'} has no rows"
        raise DeclarationError(Problem(message, "give a table with data", table, location))
    if schema and (not table.names or location == "test"):
        return records.named_for(schema)
    columns = list(records.columns)
    if records.names is None:
        while len(columns) > len(table.names or "_") and columns[-1].is_empty():
            columns.pop()
        names = [positional_name(position) for position in range(len(columns))]
        if records.origin and not table.names:
            notes.append(f"{records.origin} has no header; its columns are column_0 to {names[-1]}")
    else:
        by_name = dict(zip(records.names, columns, strict=False))
        names = [
            n
            for n, cells in by_name.items()
            if not (n.startswith("Unnamed: ") and cells.is_empty())
        ]
        columns = [by_name[name] for name in names]
    if table.names:
        if len(table.names) != len(columns):
            message = f"there are {len(table.names)} names for {len(columns)} columns"
            raise DeclarationError(Problem(message, "give one for each", table, "names"))
        # A header that has the same names knows their order best.
        names = names if set(names) == set(table.names) else column_names(table.names)
    return replace(records, names=names, columns=columns)
