"""Times a first fit, each in a new process: python -m benchmarks.training [PART...]"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import DATA, OURS, ROOT, is_peer, lead, publish, python, race, spell
from benchmarks.harness import whole_process as process
from benchmarks.trainers import TRAINERS
from benchmarks.workloads import OTHERS, TUNED, WORKS, Work

ROUNDS = 3
PAGE = "performance.md"


def first_fits(work: Work, names: list[str], device: str) -> dict[str, float]:
    losses = {}

    def measure(name: str) -> float:
        printed = python("-m", "benchmarks.trainers", name, WORKS.index(work), device)
        seconds, losses[name] = map(float, printed.split()[-2:])
        return seconds

    seconds = race({name: partial(measure, name) for name in names}, ROUNDS)
    worst = max(loss for name, loss in losses.items() if is_peer(name))
    assert losses[OURS] < 1.25 * worst + 0.05, f"speed counts only if it learns as well: {losses}"
    return seconds


def on_cpu() -> None:
    names = [name for name in TRAINERS if not name.startswith(f"{OURS},")]
    columns = [first_fits(work, names, "cpu") for work in TUNED]
    rows = [[name, *(spell(column[name]) for column in columns)] for name in names]
    rows.append(["seqdsl against the fastest peer", *map(lead, columns)])
    publish(PAGE, "training", ["", *map(str, TUNED)], rows)


def other_shapes() -> None:
    rows = []
    for work in OTHERS:
        peers = [
            "torch loop",
            "Keras, JAX",
            "Keras, TF, 64 steps a call",
            "Keras, TF, 64 steps, XLA",
        ]
        peers += ["scikit-learn"] * (not work.regularised)
        seconds = first_fits(work, [OURS, *peers], "cpu")
        best = min(peers, key=seconds.__getitem__)
        rows.append(
            [str(work), spell(seconds[OURS]), f"{spell(seconds[best])} ({best})", lead(seconds)]
        )
    publish(PAGE, "others", ["Work", OURS, "Fastest peer", "Lead"], rows)


def whole_jobs() -> None:
    table, script = DATA / "Churn_Modelling.csv", Path(__file__).with_name("keras_churn.py")
    with tempfile.TemporaryDirectory() as folder:
        train = ("train", ROOT / "specs/churn.seq", "--data", table, "--out", folder, "--force")
        contenders = {OURS: partial(process, "-m", "seqdsl", *train)}
        for backend in ("tensorflow", "jax", "torch"):
            contenders[f"Keras, {backend}"] = partial(
                process, script, backend, table, f"{folder}/k.onnx"
            )
        seconds = race(contenders, ROUNDS)
    publish(PAGE, "whole job", [*seconds, "Lead"], [[*map(spell, seconds.values()), lead(seconds)]])


def on_gpu() -> None:
    names = [OURS, "seqdsl, bfloat16", "torch loop"]
    timings = {work: first_fits(work, names, "cuda") for work in TUNED}
    rows = [[str(work), *map(spell, each.values()), lead(each)] for work, each in timings.items()]
    publish(PAGE, "gpu", ["Work", *names, "Lead"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["cpu", "others", "jobs"]:
        {"cpu": on_cpu, "others": other_shapes, "jobs": whole_jobs, "cuda": on_gpu}[part]()
