"""A large table from disk and from memory: python -m benchmarks.streaming [MILLIONS_OF_ROWS]

It imports nothing large, as a child's peak memory starts from its parent's.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import publish, python, with_usage

EPOCHS, MOST_MEGABYTES = 2, 2000
SPEC = """
data = Table("{source}", target="y", test="test.parquet", stream={stream})
model = Sequential([Dense(64, "relu"), Dense(32, "relu"), Dense(1, "sigmoid")])
model.compile(Adam(CosineDecay(0.005, {steps})), "binary_crossentropy")
model.fit(data, epochs={epochs}, batch_size=1024, device="cpu")
"""
CASES = {
    "Parquet, held in memory (`stream=False`)": ("shuffled", False),
    "Parquet": ("shuffled", None),
    "Parquet, sorted by target": ("sorted", None),
    "CSV": ("csv", None),
}


def main(folder: Path, millions: int) -> None:
    python("-m", "benchmarks.shards", folder, millions)
    table, spec, rows = [], folder / "a.seq", millions * EPOCHS * 10**6
    for name, (source, stream) in CASES.items():
        spec.write_text(
            SPEC.format(source=source, stream=stream, epochs=EPOCHS, steps=rows // 1024)
        )
        started = time.perf_counter()
        command = ("-m", "seqdsl", "train", spec, "--out", folder / "run", "--force", "--json")
        printed, _, megabytes = with_usage(*command)
        seconds, run = time.perf_counter() - started, json.loads(printed)
        rate, loss = rows / run["fit_seconds"], run["metrics"]["test"]["log_loss"]
        table.append([name, f"{seconds:.0f} s", f"{rate:,.0f}", f"{megabytes:,.0f}", f"{loss:.4f}"])
        print(table[-1], file=sys.stderr)
        assert stream is False or megabytes < MOST_MEGABYTES
    headers = [
        f"{millions} million rows",
        "Whole command",
        "Rows a second in `fit`",
        "Peak MB",
        "Test log loss",
    ]
    publish("scaling.md", "streaming", headers, table)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 30)
