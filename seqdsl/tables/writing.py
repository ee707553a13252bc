"""Batches of rows into a file of the kind that its extension names."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from seqdsl.errors import SeqdslError
from seqdsl.files import replacing

# What a spreadsheet would run: after a sign, a call, a link, a sum or a cell's address.
# Labels such as "+", "-1" and "-a" compute nothing.
_FORMULA = r"(?s)^(\s*(?:[=@].|[+-].*(?:[(|!]|\d *[-+*/^&] *\w)|[+-]+\$?[A-Za-z]{1,3}\$?\d))"
_MOST_SHEET_ROWS = 1_048_576

Tables = Iterable[Any]


def write_file(tables: Tables, path: Path) -> None:
    zipped = path.suffix.lower() == ".gz"
    extension = (path.with_suffix("") if zipped else path).suffix.lower()
    if extension not in _WRITERS:
        raise SeqdslError(
            f"cannot write {path.name!r}", f"end it with one of {', '.join(_WRITERS)}"
        )
    with replacing(path) as file:
        if zipped:
            with gzip.GzipFile("", "wb", 6, file) as packed:
                _WRITERS[extension](tables, packed)
        else:
            _WRITERS[extension](tables, file)


def write_csv(tables: Tables, file: Any, separator: str = ",") -> None:
    for number, table in enumerate(tables):
        if number == 0:
            header = io.StringIO()
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(
                re.sub(_FORMULA, r"'\1", name) for name in table.column_names
            )
            file.write(header.getvalue().encode())
        table = _without_formulas(table)
        try:
            file.write(_as_csv(table, separator, "none"))
        except pa.ArrowInvalid:  # Arrow quotes all text or none, so quotes are a last resort.
            file.write(_as_csv(table, separator, "needed"))


def write_json_lines(tables: Tables, file: Any) -> None:
    file.writelines(record + b"\n" for record in _json_records(tables))


def write_json(tables: Tables, file: Any) -> None:
    start = b"["
    for record in _json_records(tables):
        file.write(start + b"\n" + record)
        start = b","
    file.write(b"[]\n" if start == b"[" else b"\n]\n")


def _as_csv(table: Any, separator: str, quoting: str) -> Any:
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style=quoting, batch_size=1 << 14
    )
    pyarrow.csv.write_csv(table, text := pa.BufferOutputStream(), options)
    return text.getvalue()


def _without_formulas(table: Any) -> Any:
    columns = [
        pc.replace_substring_regex(c, _FORMULA, r"'\1") if str(c.type).endswith("string") else c
        for c in table.columns
    ]
    return pa.Table.from_arrays(columns, table.column_names)


def _without_infinities(table: Any) -> Any:
    """JSON has no way to write them, or NaN."""
    for position, column in enumerate(table.columns):
        if column.type in (pa.float32(), pa.float64()):
            finite = pc.if_else(pc.is_finite(column), column, pa.nulls(len(column), column.type))
            table = table.set_column(position, table.field(position).name, finite)
    return table


def _json_records(tables: Tables) -> Iterator[bytes]:
    for table in tables:
        for record in _without_infinities(table).to_pylist():
            yield json.dumps(record, default=str).encode()


def _write_parquet(tables: Tables, file: Any) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables := _alike(tables))
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _alike(tables: Tables) -> Iterator[Any]:
    """With the types of the first: shards may differ in those of a kept column."""
    schema = None
    for table in tables:
        try:
            yield table.cast(schema := schema or table.schema)
        except pa.ArrowException as error:
            message = f"a kept column has another type in a later shard ({error})"
            raise SeqdslError(message, "write .csv or .jsonl") from None


def _write_workbook(tables: Tables, file: Any) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    def cell(value: Any) -> Any:
        if getattr(value, "tzinfo", None):  # A sheet has no time zones.
            value = value.isoformat()
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value))
        text.data_type = "s"  # Never a formula.
        return text

    whole = pa.concat_tables(_alike(tables))
    if len(whole) >= _MOST_SHEET_ROWS:
        raise SeqdslError(f"a sheet cannot hold {len(whole):,} rows", "write .csv or .parquet")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    for row in chain([whole.column_names], map(dict.values, whole.to_pylist())):
        sheet.append([cell(value) for value in row])
    book.save(file)


_WRITERS: dict[str, Callable[[Tables, Any], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".parquet": _write_parquet,
    ".json": write_json,
    ".jsonl": write_json_lines,
    ".xlsx": _write_workbook,
}
