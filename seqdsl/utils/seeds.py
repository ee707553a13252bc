"""Where randomness comes from. Each use has its own stream, so none disturbs another."""

import random
from collections.abc import Iterator
from itertools import count
from typing import Literal, NamedTuple, get_args

import numpy as np

from seqdsl.errors import SeqdslError

Purpose = Literal["weights", "categories", "order", "noise", "pieces"]
_PURPOSES = get_args(Purpose)


class Seeds(NamedTuple):
    seed: int
    """Alone it decides the split, so that models made after one seeding share their test rows."""
    model: int = 0
    """How many models were made since that seeding."""

    def generator(self, purpose: Purpose, counter: int = 0) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64([*self, _PURPOSES.index(purpose), counter]))


_seeded: Iterator[Seeds] | None = None


def set_random_seed(seed: int) -> None:
    """Make what follows repeatable: splits, weights, shuffling, dropout, `random` and numpy."""
    global _seeded
    if not 0 <= seed < 2**32:
        raise SeqdslError(f"the seed cannot be {seed}", "use a whole number from 0 to 2**32 - 1")
    _seeded = (Seeds(int(seed), model) for model in count())
    random.seed(int(seed))
    np.random.seed(seed)


def next_seeds() -> Seeds:
    """Unseeded, numpy's global generator decides, as older Keras programs expect."""
    return next(_seeded) if _seeded else Seeds(int(np.random.randint(2**31)))
