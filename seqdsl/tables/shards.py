"""The files that hold a table: one, a folder of them, or those that match a pattern."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from seqdsl.errors import InputError
from seqdsl.extras import require
from seqdsl.runtime.records import listed
from seqdsl.tables.limits import BYTES_OF_A_VALUE, check_unpacked
from seqdsl.tables.sources import is_sharded, shard_folder

_KINDS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".csv", ".tsv"), "CSV"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON"),
}
_USUAL_PACKING = 4


class Shard(NamedTuple):
    path: Path
    name: str = ""
    """Its path from the table's folder; empty if it is the whole table."""
    keys: tuple[tuple[str, str | None], ...] = ()
    """The columns that folders such as `year=2024` give it."""


def find_shards(path: Path, note: Callable[[str], None] = lambda text: None) -> list[Shard]:
    """In the order of their names, with numbers by value."""
    if not is_sharded(path):
        return [Shard(path)]
    require("reading a table", "tables")
    folder = shard_folder(path)
    matches = [path] if path.is_dir() else list(folder.glob(str(path.relative_to(folder))))
    inside = _names({file for x in matches if x.is_dir() for file in _files_in(x)}, folder)
    names = _names({match for match in matches if not match.is_dir()}, folder) | _tables(inside)
    if not names:
        found = f"; it holds {listed(sorted(inside), 3)}" if inside else ""
        help = "give files that end in .parquet, .csv, .tsv or .jsonl, or a pattern that names them"
        raise InputError(f"there are no shards at {str(path)!r}{found}", help)
    if skipped := inside - names:
        note(f"{path}: skipped {listed(sorted(skipped), 3)}, which a pattern could name")
    in_order = sorted(
        names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name)
    )
    if len(kinds := {kind_of(name): name for name in reversed(in_order)}) > 1:
        message = f"{path} holds files of different kinds, such as {listed(sorted(kinds.values()))}"
        raise InputError(message, "give a pattern that matches one kind, such as '*.parquet'")
    above = [*takewhile(lambda part: "=" in part, reversed(folder.absolute().parts))][::-1]
    return [Shard(folder / name, name, _keys("/".join([*above, name]))) for name in in_order]


def kind_of(name: str) -> str | None:
    return _KINDS.get(Path(name.lower().removesuffix(".gz")).suffix)


def plain_size(shards: Sequence[Shard]) -> int:
    """Roughly how many bytes the table has when nothing is packed."""
    return sum(_plain_size(shard.path) for shard in shards)


def _files_in(folder: Path) -> list[Path]:
    import pyarrow as pa
    import pyarrow.dataset

    # With a schema it opens no file, and leaves each to the reader that finds out its dialect.
    found = pyarrow.dataset.dataset(folder.absolute(), pa.schema([]), format="csv").files
    lost = [link for link in folder.rglob("*") if not link.exists()]  # Arrow passes over these.
    return [*(folder / os.path.relpath(file, folder) for file in found), *lost]


def _names(files: set[Path], folder: Path) -> set[str]:
    """Without hidden ones, such as Spark's `_SUCCESS` and `.crc` files."""
    paths = (file.relative_to(folder) for file in files)
    return {
        path.as_posix()
        for path in paths
        if not any(part.startswith((".", "_")) and "=" not in part for part in path.parts)
    }


def _tables(names: set[str]) -> set[str]:
    """Also what only might be a shard, such as `a.csv.bz2` or `part-1`: none is lost in silence."""
    plain = {name for name in names if not Path(name).suffix}
    marked = {name for name in names if _KINDS.keys() & Path(name.lower()).suffixes}
    described = {name for name in marked if not name.lower().endswith(".json")} or marked
    return described | {x for x in plain if re.search(r"\d", Path(x).name)} or plain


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
            plain = int(metadata.num_rows * metadata.num_columns) * BYTES_OF_A_VALUE
            check_unpacked(plain, size, path.name, "give its Table stream=True")
            return max(plain, size)
    return size * _USUAL_PACKING if magic.startswith(b"\x1f\x8b") else size
