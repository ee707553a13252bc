"""Running a graph over many rows."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.runtime.reader import Feeds

_CHUNK_VALUES = 1 << 16  # A chunk's intermediate tensors should stay in the processor's cache.
_FEWEST_ROWS, _MOST_ROWS = 64, 4096
GPU_ROWS = 1 << 16


def run_in_chunks(
    session: Any, feeds: Feeds, threads: int, chunk_rows: int | None = None
) -> list[NDArray[Any]]:
    """Every output of a session, whose chunks of rows are shared among the threads."""
    rows = len(next(iter(feeds.values())))
    width = sum(prod(feed.shape[1:]) for feed in feeds.values())
    fewest = max(_FEWEST_ROWS, len(feeds))  # A call costs the square of its number of inputs.
    step = chunk_rows or min(max(_CHUNK_VALUES // width, fewest), _MOST_ROWS)

    def run(start: int) -> list[NDArray[Any]]:
        chunk = {name: np.ascontiguousarray(x[start : start + step]) for name, x in feeds.items()}
        return list(session.run(None, chunk))

    first = run(0)
    if rows <= step:
        return first
    outputs = [np.empty((rows, *part.shape[1:]), part.dtype) for part in first]

    def store(start: int) -> None:
        for output, part in zip(outputs, run(start) if start else first, strict=True):
            output[start : start + step] = part

    if threads == 1:
        list(map(store, range(0, rows, step)))
        return outputs
    from concurrent.futures import ThreadPoolExecutor

    # The pool lives for one call, so a forked process never inherits threads that are gone.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(store, range(0, rows, step)))
    return outputs
