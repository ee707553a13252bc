"""Parquet files, in batches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from seqdsl.errors import InputError
from seqdsl.runtime.records import Records, as_records
from seqdsl.tables.headers import Hints
from seqdsl.tables.limits import BYTES_OF_A_VALUE, check_columns, check_unpacked, size_of

_BATCH_ROWS = 1 << 17
_BATCH_VALUES = 1 << 23


def read_parquet(file: IO[bytes], origin: str, hints: Hints, whole: bool) -> Iterator[Records]:
    try:
        rows = 0
        for batch in _batches(file, origin, whole):
            yield replace(as_records(batch), origin=origin, rows_before=rows, decimal=hints.decimal)
            rows += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{origin} is not a whole Parquet file", "copy it again") from error


def _batches(file: IO[bytes], origin: str, whole: bool) -> Iterator[Any]:
    packed_size = size_of(file)
    metadata = ParquetFile(file).metadata
    check_columns(width := metadata.num_columns, origin)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    stated = sum(group.total_byte_size for group in groups)
    held = metadata.num_rows * width * BYTES_OF_A_VALUE if whole else 0
    check_unpacked(max(stated, held), packed_size, origin)
    # Text stays a dictionary until its size is known: a long label can fill every row.
    # Arrow's own threads must not call into a Python file: they abort if Python has exited.
    flat = [column.path for column in metadata.schema if not column.max_repetition_level]
    parquet = ParquetFile(file, metadata=metadata, pre_buffer=False, read_dictionary=flat)
    if whole or not metadata.num_rows:
        batches = [parquet.read(use_threads=False)]
    else:
        rows = min(_BATCH_ROWS, _BATCH_VALUES // max(width, 1))
        parts = parquet.iter_batches(rows, use_threads=False)
        batches = (pa.Table.from_batches([part]) for part in parts)  # type: ignore[assignment]
    for batch in batches:
        batch.validate(full=True)
        check_unpacked(sum(map(_text_bytes, batch.columns)), packed_size, origin)
        yield batch


def _text_bytes(column: Any) -> int:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return 0
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)
