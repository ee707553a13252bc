"""Time and memory at a usual size and at ten times it: python -m benchmarks.scale [--huge]

It imports nothing large, as a child's peak memory starts from its parent's.
"""

import gzip
import json
import os
import random
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import DATA, ROOT, publish, with_usage

CHURN = DATA / "Churn_Modelling.csv"
CHURN_SPEC = ROOT / "specs/churn.seq"
MOST_MEGABYTES = 500
SPEC = """
model = Sequential([Dense(8, "relu"), Dense({units}, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(Table("table.csv", target="y", columns={{"a": Category()}}), batch_size=256)
"""

Command = list[object]


def measure(command: Command) -> tuple[float, float]:
    """The CPU seconds of all threads, and the peak resident megabytes."""
    return with_usage("-m", "seqdsl", *command)[1:]


def churn(name: str, rows: int) -> str:
    header, *lines = CHURN.read_text().splitlines()
    if name.endswith(".jsonl"):
        records = (dict(zip(header.split(","), line.split(","), strict=True)) for line in lines)
        header, lines = "", list(map(json.dumps, records))
    body = "".join(f"{line}\n" for line in lines)
    with (partial(gzip.open, compresslevel=1) if name.endswith(".gz") else open)(
        name, "wt"
    ) as file:
        file.write(f"{header}\n")
        file.writelines([body] * (rows // len(lines)))
    return name


def train(spec: object, *options: object, out: str = "run") -> Command:
    return ["train", spec, *options, "--out", out, "--force", "--device", "cpu"]


def train_on(header: str, lines: Iterable[str], classes: int = 2) -> Command:
    with Path("table.csv").open("w") as file:
        file.write(f"{header}\n")
        file.writelines(f"{line}\n" for line in lines)
    Path("table.seq").write_text(SPEC.format(units=classes))
    return train("table.seq")


def columns(count: int) -> Command:
    header = ",".join(["a", "y", *(f"x{n}" for n in range(count))])
    values = [f"{n / 100}" for n in range(1000)]
    rows = (f"{n % 3},{n % 2}," + ",".join(random.choices(values, k=count)) for n in range(1000))
    return train_on(header, rows)


def labels(count: int) -> Command:
    return train_on("a,y", (f"item {n // 5},{n % 2}" for n in range(count * 5)))


def classes(count: int) -> Command:
    return train_on("a,y", (f"{n % 3},class {n % count}" for n in range(10_000)), count)


def characters(count: int) -> Command:
    return train_on("a,y", (f"{'abc'[n % 3] * count},{n % 2}" for n in range(100)))


def layers(count: int) -> Command:
    Path("deep.seq").write_text(f"model = Sequential([Input((8,)), {'Dense(8), ' * count}])")
    return ["check", "deep.seq"]


def predict(name: str, rows: int) -> Command:
    return ["predict", "churn", churn(name, rows), "-o", "answers.csv"]


WORK: dict[str, tuple[int, Callable[[int], Command]]] = {
    "`train`, churn rows": (100_000, lambda n: train(CHURN_SPEC, "--data", churn("rows.csv", n))),
    "`train`, columns of 1,000 rows": (1000, columns),
    "`train`, labels of 5 rows each": (10_000, labels),
    "`train`, classes in 10,000 rows": (200, classes),
    "`train`, characters in each of 100 cells": (50_000, characters),
    "`check`, layers": (200, layers),
    "`predict`, churn rows in CSV": (200_000, partial(predict, "rows.csv")),
    "`predict`, churn rows in gzipped CSV": (200_000, partial(predict, "rows.csv.gz")),
    "`predict`, churn rows in JSON Lines": (50_000, partial(predict, "rows.jsonl")),
    "`evaluate`, churn rows": (200_000, lambda n: ["evaluate", "churn", churn("rows.csv", n)]),
}


def growth() -> None:
    rows = []
    for name, (size, prepare) in WORK.items():
        seconds, megabytes = zip(*(measure(prepare(n)) for n in (size, size * 10)), strict=True)
        cpu, peak = "{:.1f} → {:.1f}".format(*seconds), "{:,.0f} → {:,.0f}".format(*megabytes)
        rows.append([name, f"{size:,} → {size * 10:,}", cpu, peak])
    publish("limits.md", "growth", ["Work", "Size", "CPU seconds", "Peak MB"], rows)


def huge() -> None:
    seconds, megabytes = measure(predict("rows.csv", count := 20_000_000))
    with Path("answers.csv").open("rb") as answers:
        assert sum(1 for _ in answers) == count + 1
    size = f"{Path('rows.csv').stat().st_size / 1e9:.1f} GB"
    row = [f"{count:,}", size, f"{seconds:.1f}", f"{megabytes:.0f}"]
    publish("limits.md", "huge", ["Rows", "CSV file", "CPU seconds", "Peak MB"], [row])
    assert megabytes < MOST_MEGABYTES


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(train(CHURN_SPEC, "--data", CHURN, out="churn"))
        huge() if "--huge" in sys.argv else growth()
