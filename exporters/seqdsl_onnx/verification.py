"""Checks a finished file against the answers that it must give."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


class DisagreementError(Exception):
    """The file and its source give different answers."""


class Expectation(NamedTuple):
    values: NDArray[Any]
    slack: NDArray[Any] | float
    """How far each number may be off. A label must be exact unless its slack is 1 or more."""


def verify(
    run: Callable[[Arrays], Arrays], feeds: Arrays, expected: Mapping[str, Expectation]
) -> None:
    """Run the rows together and in smaller batches, since neither may change a row's answer."""
    rows = len(next(iter(feeds.values())))
    for part in (slice(rows), slice(0), slice(1), slice(rows - 1, rows), slice(1, 8)):
        answers = run({name: feed[part] for name, feed in feeds.items()})
        for name, (values, slack) in expected.items():
            given, wanted = answers[name], values[part]
            if given.shape != wanted.shape:
                raise DisagreementError(f"{name!r} has shape {given.shape}, not {wanted.shape}")
            allowed = np.broadcast_to(slack, values.shape)[part]
            error = np.abs(given - wanted) if wanted.dtype.kind == "f" else given != wanted
            if (wrong := ~(error <= allowed)).any():
                found, right = given[wrong][0], wanted[wrong][0]
                raise DisagreementError(
                    f"in a batch of {len(wanted)}, {name!r} is {found} where it should be {right}"
                )
