"""A table's shards as batches that all have the same columns, in the same order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from seqdsl.errors import InputError
from seqdsl.runtime.cells import ArrowCells, ListCells
from seqdsl.runtime.records import Records, listed, positional_name
from seqdsl.tables.headers import Hints
from seqdsl.tables.joining import Excerpt, joined
from seqdsl.tables.reading import read_batches
from seqdsl.tables.shards import Shard, kind_of

_MOST_NOTES = 5
# pandas writes it only into those shards that have lost a row.
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_whole(shards: Sequence[Shard], hints: Hints, origin: str) -> Records:
    parts = [records for _, records in read_shards(shards, hints, whole=True)]
    return joined([*map(Excerpt.whole, parts)], origin) if len(parts) > 1 else parts[0]


def read_shards(
    shards: Sequence[Shard], hints: Hints, whole: bool = False
) -> Iterator[tuple[Shard, Records]]:
    """At least one batch. In JSON, a key that is met later adds a column at the end."""
    if not shards[0].name:
        yield from ((shards[0], records) for records in read_batches(shards[0].path, hints, whole))
        return
    remarks: list[str] = []
    layout, known = None, replace(hints, note=remarks.append)
    for shard in shards:
        if not shard.path.stat().st_size and kind_of(shard.name) == "Parquet":
            raise InputError(f"{shard.name} is not a whole Parquet file", "copy it again")
        for records in read_batches(shard.path, known, whole, shard.name):
            if not len(records):
                remarks += [] if records.columns else [f"{shard.name} is empty"]
                continue
            if layout is None:  # Its names are the surest way to find the others' headers.
                known = replace(known, names=records.names or known.names)
            records = _with_keys(_without_index(records), shard, layout)
            if layout is not None:
                records = _aligned(records, layout, kind_of(shard.name) == "JSON")
            origin = records.origin if layout is None else layout.origin
            layout = Records(records.names, [ListCells([])] * len(records.columns), origin)
            yield shard, records
    if layout is None:
        yield shard, records
    for text in remarks[:_MOST_NOTES]:
        hints.note(text)
    if more := len(remarks[_MOST_NOTES:]):
        hints.note(f"there are {more:,} more remarks like these on other shards")


def _without_index(records: Records) -> Records:
    if records.names is None:
        return records
    named = zip(records.names, records.columns, strict=False)
    kept = {name: cells for name, cells in named if not _PANDAS_INDEX.fullmatch(name)}
    return replace(records, names=list(kept), columns=list(kept.values())) if kept else records


def _with_keys(records: Records, shard: Shard, layout: Records | None) -> Records:
    """A shard without a header has that of the first, as the parts of a file that was cut up do."""
    names, width = records.names, len(records.columns)
    header = None if layout is None else layout.names
    if names is None and header and width + len(shard.keys) == len(header):
        names = header[:width]
    if not (keys := {key: text for key, text in shard.keys if key not in (names or ())}):
        return replace(records, names=names)
    import pyarrow as pa

    texts = (ArrowCells(pa.repeat(pa.scalar(x, "string"), len(records))) for x in keys.values())
    names = names or [positional_name(position) for position in range(width)]
    return replace(records, names=[*names, *keys], columns=[*records.columns, *texts])


def _aligned(records: Records, layout: Records, omits_gaps: bool) -> Records:
    if records.names == layout.names and len(records.columns) == len(layout.columns):
        return records
    if records.names is None or layout.names is None:
        forms = (
            f"{len(each.columns)} columns {'under a' if each.names else 'and no'} header"
            for each in (records, layout)
        )
        difference = "it has {}, not {}".format(*forms)
    else:
        positions = {name: records.position(name) for name in layout.names}
        lacking = [name for name, position in positions.items() if position is None]
        taken = set(positions.values())
        extra = {name: at for at, name in enumerate(records.names) if at not in taken}
        if omits_gaps or not (lacking or extra):
            places = (positions | extra).values()
            chosen = [records.gaps() if at is None else records.columns[at] for at in places]
            return replace(records, names=[*positions, *extra], columns=chosen)
        halves = {"lacks": lacking, "adds": list(extra)}
        difference = "it " + " and ".join(f"{v} {listed(x)}" for v, x in halves.items() if x)
    message = f"{records.origin} has other columns than {layout.origin}: {difference}"
    raise InputError(message, "mend it, or give a pattern that leaves it out")
