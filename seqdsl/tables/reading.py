"""A file of any supported kind as records. Its first bytes say which kind it is."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from seqdsl.errors import InputError
from seqdsl.extras import require
from seqdsl.files import ENCODINGS
from seqdsl.runtime.records import Records
from seqdsl.tables.headers import Hints
from seqdsl.tables.limits import check_unpacked, size_of

STANDARD_INPUT = Path("-")

_SAMPLE_BYTES = 1 << 20
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = "give CSV, Parquet, xlsx or JSON, and save text as UTF-8"


def read_batches(
    path: Path, hints: Hints, whole: bool = False, name: str = ""
) -> Iterator[Records]:
    """At least one batch, and with `whole` exactly one."""
    require("reading a table", "tables")
    origin = "standard input" if path == STANDARD_INPUT else name or path.name
    with ExitStack() as stack:
        try:
            file = _open(path, origin, stack)
            magic = _peek(file, 4)
            if magic == b"PAR1":
                from seqdsl.tables.parquet import read_parquet

                yield from read_parquet(file, origin, hints, whole)
            elif magic in _WORKBOOK:
                from seqdsl.tables.workbooks import read_workbook

                yield read_workbook(file, origin, hints)
            else:
                yield from _read_text(file, origin, hints, whole)
        except UnicodeError:
            raise InputError(f"{origin} mixes text encodings, or is not text", _NOT_TEXT) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{origin} is cut short or damaged", "copy it again") from None


def release_memory() -> None:
    """Arrow keeps what its tables took, which numpy and torch then cannot use."""
    import pyarrow

    pyarrow.default_memory_pool().release_unused()


def _open(path: Path, origin: str, stack: ExitStack) -> Any:
    """Seekable and unzipped."""
    file: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
    if path == STANDARD_INPUT or not file.seekable():
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        file = copy
        file.seek(0)
    if _peek(file, 2) != b"\x1f\x8b":
        return file
    packed_size = size_of(file)
    unzipped = stack.enter_context(gzip.open(file))  # noqa: SIM115
    while unzipped.read(_SAMPLE_BYTES):  # The size that gzip states wraps round at 4 GB.
        check_unpacked(unzipped.tell(), packed_size, origin)
    unzipped.seek(0)
    return unzipped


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
