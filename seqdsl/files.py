"""Writing a file so that it is either whole or untouched."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from seqdsl.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """None is replaced until all are on the disk; then they are, in order."""
    with ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            file = stack.enter_context(replacing(path))
            file.write(content)
            file.flush()


def decode_text(content: bytes, origin: str) -> str:
    from charset_normalizer import from_bytes

    if (match := from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()) is None:
        raise InputError(f"{origin} is not text in UTF-8, UTF-16 or cp1252", "save it as UTF-8")
    return str(match)
