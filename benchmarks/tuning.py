"""Trials a minute on one Pima search space: python -m benchmarks.tuning"""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import DATA, OURS, lead, publish, race, whole_process

TABLE = DATA / "pima-indians-diabetes.csv"
SPEC = """
model = Sequential([
    Repeat(Dense(Choice(8, 16, 32, 64), activation="relu"), Range(1, 3)),
    Dropout(Range(0.0, 0.5)),
    Dense(1, activation="sigmoid"),
])
model.compile(Adam(Range(1e-4, 1e-2, log=True)), "binary_crossentropy")
model.fit(Table(target=-1), epochs=50, validation_split=0.2)
"""
OUR_TRIALS, THEIR_TRIALS = 100, 10


def keras_tuner(backend: str, folder: str) -> None:
    os.environ["KERAS_BACKEND"] = backend
    import keras
    import keras_tuner
    import numpy as np

    def build(space: Any) -> Any:
        width = space.Choice("width", [8, 16, 32, 64])
        hidden = [keras.layers.Dense(width, "relu") for _ in range(space.Int("depth", 1, 3))]
        dropout = keras.layers.Dropout(space.Float("dropout", 0, 0.5))
        model = keras.Sequential([*hidden, dropout, keras.layers.Dense(1, "sigmoid")])
        rate = space.Float("rate", 1e-4, 1e-2, sampling="log")
        model.compile(keras.optimizers.Adam(rate), "binary_crossentropy")
        return model

    rows = np.loadtxt(TABLE, delimiter=",")
    x = (rows[:, :8] - rows[:, :8].mean(0)) / rows[:, :8].std(0)
    tuner = keras_tuner.RandomSearch(
        build, "val_loss", THEIR_TRIALS, directory=folder, overwrite=True
    )
    tuner.search(x, rows[:, 8], epochs=50, validation_split=0.2, verbose=0)


def main(folder: Path) -> None:
    (spec := folder / "pima.seq").write_text(SPEC)

    def each_trial(trials: int, *command: object) -> float:
        return whole_process(*command) / trials

    search = ("tune", spec, "--data", TABLE, "--out", folder / "run", "--trials", OUR_TRIALS)
    contenders = {OURS: partial(each_trial, OUR_TRIALS, "-m", "seqdsl", *search)}
    for backend in ("jax", "tensorflow"):
        command = ("-m", "benchmarks.tuning", backend, folder)
        contenders[f"KerasTuner, {backend}"] = partial(each_trial, THEIR_TRIALS, *command)
    seconds = race(contenders, 1)
    pruned = json.loads((folder / "run/run.json").read_text())["tuning"]["pruned"]
    row = ["trials a minute", *(f"{60 / each:.0f}" for each in seconds.values()), lead(seconds)]
    row[1] += f" ({pruned / OUR_TRIALS:.0%} pruned)"
    publish("tuning.md", "tuning", ["", *seconds, "Lead"], [row])


if __name__ == "__main__":
    if sys.argv[1:]:
        keras_tuner(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
