"""Writes a made-up table in shards: python -m benchmarks.shards FOLDER SHARDS"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

SHARD_ROWS = 1_000_000
LABELS = {"plan": 3, "region": 12, "shop": 500}


def shard(seed: int) -> pa.Table:
    """Ten numbers, three categories, and a noisy target that depends on them jointly."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((10, SHARD_ROWS)).round(3)
    codes = {name: rng.integers(count, size=SHARD_ROWS) for name, count in LABELS.items()}
    odds = x[0] * x[1] + np.sin(2 * x[2]) + x[3] * (codes["plan"] - 1) + np.sin(codes["shop"]) - 1
    columns = {f"x{n}": column for n, column in enumerate(x)}
    for name, count in LABELS.items():
        columns[name] = pa.array([f"{name} {n}" for n in range(count)]).take(codes[name])
    return pa.table(columns | {"y": (odds > rng.logistic(size=SHARD_ROWS)).astype(np.int8)})


def write(folder: Path, shards: int) -> None:
    """The same rows three times. In `sorted`, all the shards of one class come first."""
    for name in ("shuffled", "sorted", "csv"):
        (folder / name).mkdir(parents=True)
    pyarrow.parquet.write_table(shard(shards), folder / "test.parquet")
    for number in range(shards):
        table = shard(number)
        pyarrow.parquet.write_table(table, folder / f"shuffled/{number}.parquet")
        pyarrow.csv.write_csv(table, folder / f"csv/{number}.csv")
        for label in (0, 1):
            rows = table.filter(table["y"].to_numpy() == label)
            pyarrow.parquet.write_table(rows, folder / f"sorted/{label}-{number}.parquet")


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
