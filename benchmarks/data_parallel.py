"""Two gloo processes against one, with one core each: python -m benchmarks.data_parallel"""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import OURS, publish, python, race, spell
from benchmarks.workloads import Work

WORKS = [
    Work(100_000, 100, (64, 64), 1, 256, 2),
    Work(100_000, 100, (256, 256), 1, 256, 1),
    Work(100_000, 100, (256, 256), 1, 2048, 2),
    Work(20_000, 100, (1024, 1024), 1, 128, 1),
    Work(40_000, 100, (1024, 1024), 1, 512, 1),
    Work(40_000, 100, (1024, 1024), 1, 4096, 1),
]
SPEC = """
model = Sequential([{layers}, Dense(1, "sigmoid")])
model.compile("adam", "binary_crossentropy")
model.fit(Arrays("rows.npz"), batch_size={batch}, epochs={epochs}, device="cpu")
"""


def fit_seconds(folder: Path, processes: int) -> float:
    launch = ("-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1")
    train = ("train", folder / "a.seq", "--out", folder / "run", "--force", "--no-report", "--json")
    one_core = ("--no-python", "env", "OMP_NUM_THREADS=1", sys.executable, "-m", "seqdsl")
    return json.loads(python(*launch, "--nproc-per-node", processes, *one_core, *train))[
        "fit_seconds"
    ]


def main(folder: Path) -> None:
    rows = []
    for work in WORKS:
        np.savez(folder / "rows.npz", **dict(zip(("x_train", "y_train"), work.data(), strict=True)))
        layers = ", ".join(f'Dense({units}, "relu")' for units in work.hidden)
        (folder / "a.seq").write_text(
            SPEC.format(layers=layers, batch=work.batch, epochs=work.epochs)
        )
        one, two = race(
            {f"{OURS} {n}": partial(fit_seconds, folder, n) for n in (1, 2)}, 3
        ).values()
        rows.append([str(work), spell(one), spell(two), f"**{one / two:.2f}×**"])  # noqa: RUF001
    publish("scaling.md", "processes", ["Work", "One process", "Two", "Speed-up"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
