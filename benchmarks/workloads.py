"""The networks that are timed, on made-up data of the right shape."""

from typing import Any, NamedTuple

import numpy as np


class Work(NamedTuple):
    rows: int
    columns: int
    hidden: tuple[int, ...]
    units: int
    batch: int
    epochs: int
    optimizer: str = "adam"
    regularised: bool = False
    """With batch normalisation and dropout after each hidden layer."""

    def __str__(self) -> str:
        layers = "-".join(map(str, (*self.hidden, self.units)))
        extras = [self.optimizer] * (self.optimizer != "adam")
        extras += ["batch normalisation, dropout"] * self.regularised
        shape = f"{self.rows:,} × {self.columns:,}"  # noqa: RUF001
        return ", ".join([shape, layers, f"batch {self.batch}", f"{self.epochs} ep.", *extras])

    def data(self) -> tuple[Any, Any]:
        rng = np.random.default_rng(0)
        x = rng.standard_normal((self.rows, self.columns), np.float32)
        scores = x @ rng.standard_normal((self.columns, max(self.units, 2)), np.float32)
        return x, (scores / self.columns**0.5 + rng.gumbel(size=scores.shape) / 4).argmax(1)


TUNED = [
    Work(768, 8, (12, 8), 1, 10, 150),
    Work(8000, 13, (6, 6), 1, 32, 10),
    Work(60_000, 784, (64,), 10, 10, 2),
    Work(100_000, 100, (256, 256), 1, 256, 3),
]
OTHERS = [
    Work(80_000, 13, (6, 6), 1, 32, 10),
    Work(20_000, 30, (64, 32), 5, 32, 5, "sgd"),
    Work(20_000, 30, (64, 64), 1, 64, 5, "rmsprop", regularised=True),
    Work(10_000, 2000, (128,), 1, 64, 5),
    Work(50_000, 100, (512, 512), 1, 1024, 3),
    Work(4000, 200, (2048, 2048), 1, 32, 1),
]
WORKS = TUNED + OTHERS
