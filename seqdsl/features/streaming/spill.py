"""One split's rows in a temporary file, laid out so that reading them shuffles them.

Rows gather in a buffer, which is shuffled and written as a run. Any stretch of a run is then a
fair sample of it, and one stretch from every run is a fair sample of the table, however sorted.
"""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import SeqdslError
from seqdsl.features.rows import Rows

Packed = NDArray[np.void]
"""A structured array, with one record for each row."""

BUFFER_BYTES = 2**25
_FEWEST_ROWS = 256
_ON_DISK = "/var/tmp"  # Many systems keep /tmp in memory.


class Spill:
    unpack: Callable[[Packed], Rows]
    """Set once the table's preprocessing is fitted."""

    def __init__(self, record: np.dtype[Any], seed: int) -> None:
        self.buffer_rows = max(BUFFER_BYTES // record.itemsize, _FEWEST_ROWS)
        self._record, self._seed, self._lock = record, seed, Lock()
        self._waiting: list[Packed] = []
        self._starts = [0]
        usual = _ON_DISK if os.access(_ON_DISK, os.W_OK) else tempfile.gettempdir()
        self._folder = os.environ.get("TMPDIR") or usual
        # It has no name, so the system removes it however the process ends.
        self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._starts[-1]

    def add(self, rows: Packed) -> None:
        self._waiting.append(rows)
        if sum(map(len, self._waiting)) >= self.buffer_rows:
            self.flush()

    def flush(self) -> None:
        if count := sum(map(len, self._waiting)):
            run = np.concatenate([_plain(rows) for rows in self._waiting])
            try:
                run.take(self._order(len(self), count), 0).tofile(self._file)
            except OSError as error:
                message = f"there is no room in {self._folder} for a copy of the table's rows"
                raise SeqdslError(message, "set TMPDIR to a folder on a larger disk") from error
            self._starts.append(len(self) + count)
        self._waiting = []

    def pieces(self) -> Iterator[Rows]:
        for start, stop in zip(self._starts, self._starts[1:], strict=False):
            unshuffled = self._order(start, stop - start).argsort()
            yield self.unpack(self._read([start], [stop]).take(unshuffled))

    def shares(self, count: int, rng: np.random.Generator) -> Iterator[Rows]:
        starts, sizes = np.array(self._starts[:-1]), np.diff(self._starts)
        # Each run starts at a stretch of its own, so that no two epochs have the same pieces.
        firsts = rng.integers(count, size=len(sizes))
        for number in range(count):
            stretch = (firsts + number) % count
            ends = (starts + sizes * (stretch + end) // count for end in (0, 1))
            yield self.unpack(self._read(*ends))

    def _order(self, start: int, count: int) -> NDArray[np.int64]:
        return np.random.default_rng([self._seed, start]).permutation(count)

    def _read(self, starts: Iterable[int], stops: Iterable[int]) -> Packed:
        stretches = list(zip(starts, stops, strict=True))
        rows = np.empty(sum(stop - start for start, stop in stretches), self._record)
        rest = _plain(rows)
        with self._lock:
            for start, stop in stretches:
                self._file.seek(start * self._record.itemsize)
                self._file.readinto(rest[: stop - start].data)
                rest = rest[stop - start :]
        return rows


def _plain(rows: Packed) -> NDArray[np.uint8]:
    """As bytes, which numpy moves many times faster than records."""
    return rows.view(np.uint8).reshape(len(rows), rows.itemsize)
