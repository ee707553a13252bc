"""How large a file may be. Each limit is far above real use, and is listed in docs/limits.md."""

import zipfile
from typing import IO

from seqdsl.errors import InputError

MOST_COLUMNS = 100_000
MOST_CHARACTERS = 2**23
"""In a line of delimited text, and in a quoted cell that runs over several."""
MOST_SHEET_CELLS = 50_000_000
BYTES_OF_A_VALUE = 8
_BYTES_ALWAYS_ALLOWED = 2**30
_MOST_EXPANSION = 100


def check_columns(count: int, origin: str) -> None:
    if count > MOST_COLUMNS:
        message = f"{origin} has {count:,} columns; a table may have {MOST_COLUMNS:,}"
        raise InputError(message, "put one record in each row, or give the values as an .npz")


def check_unpacked(
    size: int, packed_size: int, origin: str, remedy: str = "save it without compression"
) -> None:
    """A few kilobytes of a packed file can stand for more than any memory holds."""
    if size > max(_BYTES_ALWAYS_ALLOWED, packed_size * _MOST_EXPANSION):
        message = f"{origin} unpacks to over 1 GB, and over {_MOST_EXPANSION} times its size"
        raise InputError(message, f"if it really is that large, {remedy}")


def check_zip(archive: zipfile.ZipFile, origin: str) -> None:
    """By the sizes that it states, past which `zipfile` reads nothing."""
    unpacked = sum(member.file_size for member in archive.infolist())
    assert archive.fp is not None
    check_unpacked(unpacked, size_of(archive.fp), origin)


def size_of(file: IO[bytes]) -> int:
    size = file.seek(0, 2)
    file.seek(0)
    return size
