"""Times scoring with the churn model: python -m benchmarks.scoring"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import DATA, OURS, ROOT, lead, publish, python, race, spell, timed
from benchmarks.harness import whole_process as process
from seqdsl import Predictor

PAGE = "performance.md"


def each_record(scorer: Any, records: list[dict[str, Any]]) -> float:
    def score() -> None:
        for record in records:
            scorer.predict_one(record)

    return timed(score) / len(records)


def main(folder: Path) -> None:
    table, spec = DATA / "Churn_Modelling.csv", ROOT / "specs/churn.seq"
    python("-m", "seqdsl", "train", spec, "--data", table, "--out", folder)
    predictor = Predictor(folder)
    from benchmarks.scoring_peer import Peer, convert  # Once seqdsl has turned telemetry off.

    frame = pd.read_csv(table)
    (folder / "peer.onnx").write_bytes(convert(frame))
    scorers = {OURS: predictor, "peer": Peer(folder / "peer.onnx")}
    records, large, output = frame.to_dict("records"), folder / "large.csv", folder / "out.csv"
    pd.concat([frame] * 100).to_csv(large, index=False)
    million = pd.read_csv(large)
    jobs = {
        "one raw record, dict in, answer out": {
            name: partial(each_record, scorer, records) for name, scorer in scorers.items()
        },
        "1 million rows from a DataFrame": {
            name: partial(timed, partial(scorer.predict, million))
            for name, scorer in scorers.items()
        },
        "1 million rows, CSV to CSV, whole process": {
            OURS: partial(process, "-m", "seqdsl", "predict", folder, large, "-o", output),
            "peer": partial(
                process, "-m", "benchmarks.scoring_peer", folder / "peer.onnx", large, output
            ),
        },
    }
    timings = {job: race(contenders, 7) for job, contenders in jobs.items()}
    rows = [[job, *map(spell, each.values()), lead(each)] for job, each in timings.items()]
    publish(PAGE, "scoring", ["Work", OURS, "skl2onnx", "Lead"], rows)

    first = f"from seqdsl import Predictor; Predictor({str(folder)!r}).predict_one({records[0]})"
    starts = {
        "`import onnxruntime`, for comparison": ("-c", "import onnxruntime"),
        "a first answer from `Predictor`": ("-c", first),
        "`seqdsl --help`": ("-m", "seqdsl", "--help"),
        "`seqdsl check` on the churn table": ("-m", "seqdsl", "check", spec, "--data", table),
    }
    seconds = race({f"{OURS} {k}": partial(process, *v) for k, v in starts.items()}, 15)
    rows = [[name, spell(value)] for name, value in zip(starts, seconds.values(), strict=True)]
    publish(PAGE, "start", ["A new process", "Wall time"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
