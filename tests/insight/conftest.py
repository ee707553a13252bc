import numpy as np
import pandas as pd
import pytest

from seqdsl import SGD, Dense, Sequential, Table
from seqdsl.utils import set_random_seed


def _draw(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "strong": rng.normal(size=rows),
            "weak": rng.normal(size=rows),
            "steps": rng.choice([0.1, 0.2, 0.7, np.nan], rows, p=[0.6, 0.2, 0.15, 0.05]),
            "colour": rng.choice(["red", "green", "blue"], rows),
        }
    )
    return frame.assign(y=5 * frame.strong + frame.weak + 4 * (frame.colour == "red"))


@pytest.fixture(scope="session")
def draw():
    return _draw


@pytest.fixture(scope="session")
def linear(tmp_path_factory):
    """A file that has learnt `y` exactly."""
    set_random_seed(0)
    model = Sequential([Dense(1)])
    model.compile(SGD(0.05), "mse")
    model.fit(Table(_draw(2000, 0), "y"), epochs=10, verbose=0)
    model.export(path := tmp_path_factory.mktemp("linear") / "model.onnx")
    return path
