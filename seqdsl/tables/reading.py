"""A file of any supported kind as records. Its first bytes say which kind it is."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from seqdsl.errors import InputError
from seqdsl.extras import require
from seqdsl.files import ENCODINGS
from seqdsl.runtime.records import Records, as_records
from seqdsl.tables.grids import grid_columns
from seqdsl.tables.headers import SAMPLE_ROWS, Hints, find_decimal_mark, find_layout

STANDARD_INPUT = Path("-")

_SAMPLE_BYTES = 1 << 20
_PARQUET_ROWS = 1 << 17
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = "give CSV, Parquet, xlsx or JSON, and save text as UTF-8"


def read_table(path: Path, hints: Hints) -> Records:
    (records,) = read_batches(path, hints, whole=True)
    return records


def read_batches(path: Path, hints: Hints, whole: bool = False) -> Iterator[Records]:
    """At least one batch, and with `whole` exactly one."""
    require("reading a table", "tables")
    origin = "standard input" if path == STANDARD_INPUT else path.name
    with ExitStack() as stack:
        try:
            file = _open(path, stack)
            magic = _peek(file, 4)
            if magic == b"PAR1":
                yield from _read_parquet(file, origin, hints, whole)
            elif magic in _WORKBOOK:
                yield _read_workbook(file, origin, hints)
            else:
                yield from _read_text(file, origin, hints, whole)
        except UnicodeError:
            raise InputError(f"{origin} mixes text encodings, or is not text", _NOT_TEXT) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{origin} is cut short or damaged", "copy it again") from None


def _open(path: Path, stack: ExitStack) -> Any:
    """Seekable and unzipped."""
    file: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
    if path == STANDARD_INPUT or not file.seekable():
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        file = copy
        file.seek(0)
    return stack.enter_context(gzip.open(file)) if _peek(file, 2) == b"\x1f\x8b" else file


def _peek(file: IO[Any], size: int) -> Any:
    head = file.read(size)
    file.seek(0)
    return head


def _read_text(file: IO[bytes], origin: str, hints: Hints, whole: bool) -> Iterator[Records]:
    from charset_normalizer import from_bytes

    from seqdsl.tables.delimited import read_delimited
    from seqdsl.tables.json_records import read_json

    sample = _peek(file, -1 if whole else _SAMPLE_BYTES)
    if not whole and len(sample) == _SAMPLE_BYTES:  # It must not end inside a character.
        ends = range(len(sample), 0, -2)
        sample = sample[: next((end for end in ends if sample[end - 2 : end].isascii()), None)]
    match = from_bytes(sample, cp_isolation=ENCODINGS).best()
    if match is None:
        raise InputError(f"{origin} is not a table in a known format or encoding", _NOT_TEXT)
    text = io.TextIOWrapper(file, "utf_8_sig" if match.encoding == "utf_8" else match.encoding)
    start = "".join(_peek(text, 4096).split())
    is_json = start.startswith(("{", "[{", "[[", "[]")) or ".json" in origin.lower()
    yield from (read_json if is_json else read_delimited)(text, origin, hints, whole)


def _read_parquet(file: IO[bytes], origin: str, hints: Hints, whole: bool) -> Iterator[Records]:
    import pyarrow.parquet

    try:
        # Arrow's own threads must not call into a Python file: they abort if Python has exited.
        parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
        batches = parquet.iter_batches(_PARQUET_ROWS, use_threads=False)
        if whole or not parquet.metadata.num_rows:
            batches = [parquet.read(use_threads=False)]
        rows = 0
        for batch in batches:
            yield replace(as_records(batch), origin=origin, rows_before=rows, decimal=hints.decimal)
            rows += len(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{origin} is not a whole Parquet file", "copy it again") from error


def _read_workbook(file: IO[bytes], origin: str, hints: Hints) -> Records:
    """The sheet with the most known names, else with the most rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{origin} is not a whole workbook", _NOT_TEXT) from error
    name = max(sheets, key=lambda name: (hints.best_match(sheets[name]), len(sheets[name])))
    if sum(map(bool, sheets.values())) > 1:
        hints.note(f"{origin}: reading the sheet {name!r}")
    grid = sheets[name]
    names, width, start = find_layout(grid[:SAMPLE_ROWS], hints, origin)
    decimal = hints.decimal or find_decimal_mark(grid[start:SAMPLE_ROWS])
    place = Records(names, (), origin, decimal=decimal)
    return replace(place, columns=grid_columns(grid[start:], width, place, hints, last=True))
