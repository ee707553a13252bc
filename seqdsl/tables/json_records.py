"""JSON and JSON Lines. A key that a record leaves out is a missing value."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, TextIO

from seqdsl.errors import InputError
from seqdsl.runtime.records import Records, as_records, column_names, from_rows
from seqdsl.tables.headers import Hints
from seqdsl.tables.limits import BYTES_OF_A_VALUE, check_columns, check_unpacked

_BATCH_ROWS = 50_000


def read_json(text: TextIO, origin: str, hints: Hints, whole: bool) -> Iterator[Records]:
    first_lines = list(islice(filter(str.strip, text), 2))
    text.seek(0)
    place = Records(None, (), origin, decimal=hints.decimal)
    if len(first_lines) < 2 or not _is_whole(first_lines[0]):
        records = _from_document(_parse(text.read(), origin), origin)
        check_columns(len(records.columns), origin)
        yield replace(place, names=records.names, columns=records.columns)
        return
    rows = (_parse(line, origin, before) for before, line in enumerate(text) if line.strip())
    keys: dict[str, None] = {}
    while batch := list(islice(rows, None if whole else _BATCH_ROWS)):
        if isinstance(batch[0], dict):
            batch[0] = keys | batch[0]  # Earlier batches' columns stay, however sparse.
        records = _from_rows(batch, origin)
        keys = dict.fromkeys(key for row in batch if isinstance(row, dict) for key in row)
        yield replace(place, names=records.names, columns=records.columns)
        place = replace(place, rows_before=place.rows_before + len(records))


def _is_whole(line: str) -> bool:
    try:
        _parse(line, "")
    except InputError:
        return False
    return True


def _parse(text: str, origin: str, lines_before: int = 0) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        message = f"{origin}, line {lines_before + error.lineno}: not valid JSON: {error.msg}"
        raise InputError(message, "give a list of records, or one record a line") from None
    except (RecursionError, ValueError):
        raise InputError(f"{origin} is nested too deeply, or holds too long a number") from None


def _from_rows(rows: list[Any], origin: str) -> Records:
    """Each key becomes a whole column, so keys that differ by record would square the size."""
    records = [row for row in rows if isinstance(row, dict | list)]
    keys = {key for row in records if isinstance(row, dict) for key in row}
    check_columns(max([len(keys), *map(len, records)]), origin)
    given = sum(map(len, records))
    check_unpacked(len(keys) * len(rows) * BYTES_OF_A_VALUE, given * BYTES_OF_A_VALUE, origin)
    return from_rows(rows, absent=None)


def _from_document(document: Any, origin: str) -> Records:
    """A list of records, perhaps under one key; columns, as pandas writes them; or one record."""
    if not isinstance(document, dict):
        return _from_rows(document if isinstance(document, list) else [document], origin)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        if records := _from_rows(document["data"], origin):
            if len(document["columns"]) != len(records.columns):
                message = f"{origin} has {len(document['columns'])} names"
                raise InputError(f"{message} for {len(records.columns)} columns", "name each once")
            return replace(records, names=column_names(document["columns"]))
        return records
    values = list(document.values())
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) == 1:
        return _from_rows(tables[0], origin)
    if values and all(isinstance(value, list) for value in values):
        return as_records(document)
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        return as_records({name: [v[key] for key in values[0]] for name, v in document.items()})
    return from_rows([document])
