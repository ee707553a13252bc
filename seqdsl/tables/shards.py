"""A table as the files that hold it: one, a folder of them, or those that match a pattern."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seqdsl.errors import InputError
from seqdsl.extras import require
from seqdsl.runtime.cells import ArrowCells
from seqdsl.runtime.records import Records, listed, positional_name
from seqdsl.tables.headers import Hints
from seqdsl.tables.joining import Excerpt, joined
from seqdsl.tables.reading import read_batches
from seqdsl.tables.sources import is_sharded, shard_folder

_KINDS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".csv", ".tsv"), "CSV"),
    **dict.fromkeys((".jsonl", ".ndjson"), "JSON Lines"),
}
_BYTES_OF_A_VALUE, _USUAL_PACKING = 8, 4
_MOST_NOTES = 5


class Shard(NamedTuple):
    path: Path
    name: str = ""
    """Its path from the table's folder; empty if it is the whole table."""
    keys: tuple[tuple[str, str | None], ...] = ()
    """The columns that folders such as `year=2024` give it."""


def find_shards(path: Path) -> list[Shard]:
    """In the order of their names, with numbers by value."""
    if not is_sharded(path):
        return [Shard(path)]
    require("reading a table", "tables")
    folder = shard_folder(path)
    matches = [path] if path.is_dir() else folder.glob(str(path.relative_to(folder)))
    files = {file for match in matches for file in _tables_at(match)}
    names = [name for file in files if not _is_hidden(name := file.relative_to(folder).as_posix())]
    if not names:
        help = "give files that end in .parquet, .csv, .tsv or .jsonl, or a pattern that names them"
        raise InputError(f"there are no shards at {str(path)!r}", help)
    names.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))
    kinds = {_kind(Path(name)): name for name in reversed(names)}
    if len(kinds) > 1:
        message = f"{path} holds files of different kinds, such as {listed(sorted(kinds.values()))}"
        raise InputError(message, "give a pattern that matches one kind, such as '*.parquet'")
    return [Shard(folder / name, name, _keys(name)) for name in names]


def plain_size(shards: Sequence[Shard]) -> int:
    """Roughly how many bytes the table has when nothing is packed."""
    return sum(_plain_size(shard.path) for shard in shards)


def read_whole(shards: Sequence[Shard], hints: Hints, origin: str) -> Records:
    parts = [records for _, records in read_shards(shards, hints, whole=True)]
    return joined([*map(Excerpt.whole, parts)], origin) if len(parts) > 1 else parts[0]


def read_shards(
    shards: Sequence[Shard], hints: Hints, whole: bool = False
) -> Iterator[tuple[Shard, Records]]:
    """At least one batch. All have the first shard's columns, in its order."""
    if not shards[0].name:
        yield from ((shards[0], records) for records in read_batches(shards[0].path, hints, whole))
        return
    remarks: list[str] = []
    first, known = None, replace(hints, note=remarks.append)
    for shard in shards:
        if not shard.path.stat().st_size and _kind(shard.path) == "Parquet":
            raise InputError(f"{shard.name} is not a whole Parquet file", "copy it again")
        for records in read_batches(shard.path, known, whole, shard.name):
            if len(records):
                records = _with_keys(records, shard, first)
                if first is None:
                    first = replace(records, columns=[x.head(0) for x in records.columns])
                yield shard, _aligned(records, first)
            elif not records.columns:
                remarks.append(f"{shard.name} is empty")
        if first is not None and first.names and known.names is hints.names:
            own = first.names[: len(first.names) - len(shard.keys)]
            known = replace(known, names=own)
    if first is None:
        yield shard, records
    for text in remarks[:_MOST_NOTES]:
        hints.note(text)
    if more := len(remarks[_MOST_NOTES:]):
        hints.note(f"there are {more:,} more remarks like these on other shards")


def _tables_at(match: Path) -> list[Path]:
    if not match.is_dir():
        return [match]
    import pyarrow as pa
    import pyarrow.dataset

    # With a schema it opens no file, and leaves each to the reader that finds out its dialect.
    found = pyarrow.dataset.dataset(match.absolute(), pa.schema([]), format="csv").files
    files = [match / os.path.relpath(file, match) for file in found]
    return [file for file in files if _kind(file)] or [file for file in files if not file.suffix]


def _is_hidden(name: str) -> bool:
    """As Spark's `_SUCCESS` and `.crc` files are."""
    return any(part.startswith((".", "_")) and "=" not in part for part in name.split("/"))


def _kind(path: Path) -> str | None:
    return _KINDS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def _keys(name: str) -> tuple[tuple[str, str | None], ...]:
    if not (columns := re.findall(r"([^/=]+)=[^/]*/", name)):
        return ()
    import pyarrow as pa
    from pyarrow.dataset import HivePartitioning, get_partition_keys

    as_text = HivePartitioning(pa.schema(dict.fromkeys(columns, pa.string())))
    return tuple(get_partition_keys(as_text.parse(name)).items())


def _plain_size(path: Path) -> int:
    if not path.is_file():
        return 0
    with path.open("rb") as file:
        magic, size = file.read(4), path.stat().st_size
    if magic == b"PAR1":
        from pyarrow import ArrowException
        from pyarrow.parquet import read_metadata

        with suppress(ArrowException, OSError):  # Reading it will say what is wrong.
            metadata = read_metadata(path)
            return max(int(metadata.num_rows * metadata.num_columns) * _BYTES_OF_A_VALUE, size)
    return size * _USUAL_PACKING if magic.startswith(b"\x1f\x8b") else size


def _with_keys(records: Records, shard: Shard, first: Records | None) -> Records:
    """A shard without a header has that of the first, as the parts of a file that was cut up do."""
    names, width = records.names, len(records.columns)
    header = None if first is None else first.names
    if names is None and header and width + len(shard.keys) == len(header):
        names = header[:width]
    if not (keys := {key: text for key, text in shard.keys if key not in (names or ())}):
        return replace(records, names=names)

    import pyarrow as pa

    texts = (
        ArrowCells(pa.repeat(pa.scalar(text, "string"), len(records))) for text in keys.values()
    )
    names = names or [positional_name(position) for position in range(width)]
    return replace(records, names=[*names, *keys], columns=[*records.columns, *texts])


def _aligned(records: Records, first: Records) -> Records:
    if records.names == first.names and len(records.columns) == len(first.columns):
        return records
    if records.names is None or first.names is None:
        forms = (
            f"{len(each.columns)} columns {'under a' if each.names else 'and no'} header"
            for each in (records, first)
        )
        difference = "it has {}, not {}".format(*forms)
    else:
        positions = {name: records.position(name) for name in first.names}
        lacking = [name for name, position in positions.items() if position is None]
        taken = set(positions.values())
        extra = [name for position, name in enumerate(records.names) if position not in taken]
        if not lacking and not extra:
            columns = [records.columns[position or 0] for position in positions.values()]
            return replace(records, names=first.names, columns=columns)
        halves = {"lacks": lacking, "adds": extra}
        difference = "it " + " and ".join(f"{v} {listed(x)}" for v, x in halves.items() if x)
    message = f"{records.origin} has other columns than {first.origin}: {difference}"
    raise InputError(message, "mend it, or give a pattern that leaves it out")
