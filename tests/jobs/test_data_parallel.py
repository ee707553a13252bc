"""Real gloo processes on loopback, started by torchrun."""

import json
import sys
from pathlib import Path

import pytest

from seqdsl import load_model
from seqdsl.training import folders
from tests.drawing import close
from tests.processes import PENGUINS, torchrun

TABLE = f'Table({str(PENGUINS)!r}, "body_mass_g", columns={{"island": Category(4)}}, stream=STREAM)'
# Of 274 training rows, the last batch has one, which leaves a process none.
SPECS = {
    "traced": f"""
model = Sequential([Dense(16, "tanh", activity_regularizer=L2()), Dropout(0.2), Dense(1)])
model.compile(AdamW(0.01, clipnorm=0.5), "mse", metrics=["mae"])
model.fit({TABLE.replace("STREAM", "False")}, None, 39, 5, validation_split=0.2, refit=True,
    sample_weight="year", device="cpu",
    callbacks=[CSVLogger("log.csv", append=True), EarlyStopping()])
""",
    "normalised and streamed": f"""
model = Sequential([Dense(16, use_bias=False), BatchNormalization(), PReLU(), Dense(1)])
model.compile(SGD(0.01, momentum=0.9), "mse")
model.fit({TABLE.replace("STREAM", "True")}, None, 31, 3, device="cpu")
""",
}
LONG = f"""
model = Sequential([Dense(16, "relu"), Dropout(0.2), Dense(1, "sigmoid")])
model.compile(Adam(0.01), "binary_crossentropy")
model.fit(Table({str(PENGUINS)!r}, "sex"), None, 32, 60, validation_split=0.2, device="cpu",
    callbacks=[CSVLogger("log.csv"), ReduceLROnPlateau(factor=0.9, patience=2)])
"""
# It checkpoints after every epoch. Each process has a folder of its own, as on a host of its own.
# The first time, one of them is killed in the middle of an epoch, and then they change places.
WORKER = """
import os, signal, sys
from seqdsl.cli.main import run
from seqdsl.jobs.journal import RunJournal
from seqdsl.training.engines.stepwise import StepwiseEngine as Engine

RunJournal.is_due = lambda self: self._writes
rank, restarts = (int(os.environ[name]) for name in ("RANK", "TORCHELASTIC_RESTART_COUNT"))
os.makedirs(host := f"host{(rank + restarts) % 2}", exist_ok=True)
os.chdir(host)
if sys.argv.pop(1) == f"{rank} dies" and not restarts:
    fetch = Engine.fetch
    Engine.fetch = lambda self, rows, step: (
        os.kill(os.getpid(), signal.SIGKILL) if step > 270 else fetch(self, rows, step)
    )
run()
"""


@pytest.mark.parametrize("case", SPECS)
def test_two_processes_learn_what_one_does(case, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.seq").write_text(SPECS[case])
    options = ("--json", "--folds", "2", "--no-report")
    result = torchrun(tmp_path, "-m", "seqdsl", "train", "a.seq", *options)
    (folder,) = Path("runs").iterdir()
    assert result.stderr.count("Epoch 1/") == 1 + (case == "traced")
    two, one = (
        json.loads(result.stdout),
        json.loads(cli("train", "a.seq", "-o", "one", *options).stdout),
    )
    assert (two["processes"], two["engine"]) == (2, "onnxruntime" if case == "traced" else "eager")
    close(load_model(folder).get_weights(), load_model("one").get_weights())
    close(two["folds"]["loss"]["values"], one["folds"]["loss"]["values"], 1e-4)
    histories = [
        json.loads((run / folders.RECORD).read_text())["history"] for run in (folder, Path("one"))
    ]
    for name, values in histories[1].items():
        close(histories[0][name], values, 1e-4)
    if case == "traced":
        assert len(Path("log.csv").read_text().splitlines()) == 1 + 2 * len(histories[0]["loss"])


def test_a_job_whose_worker_was_killed_resumes_to_the_same_file(tmp_path):
    (tmp_path / "a.seq").write_text(LONG)
    (tmp_path / "worker.py").write_text(WORKER)
    train = ("train", "../a.seq", "--no-report", "--resume", "--out")
    torchrun(tmp_path, "worker.py", "none dies", *train, "unbroken")
    for rank in "01":
        said = torchrun(tmp_path, "--max-restarts", "1", "worker.py", f"{rank} dies", *train, rank)
        assert said.stderr.count("Training on cpu in 2 processes") == 2
        assert said.stderr.count("Epoch 25/60") == 1
        runs = (tmp_path / "host0" / run / folders.MODEL for run in (rank, "unbroken"))
        assert len({file.read_bytes() for file in runs}) == 1
    assert not list((tmp_path / "host1").iterdir())


def test_processes_with_different_data_are_refused(tmp_path):
    lines = PENGUINS.read_text().splitlines(keepends=True)
    for rank in range(2):
        (tmp_path / f"{rank}.csv").write_text("".join(lines[: 300 + rank]))
    (tmp_path / "a.seq").write_text(LONG)
    own = f'exec "{sys.executable}" -m seqdsl train a.seq --data $RANK.csv'
    result = torchrun(tmp_path, "--no-python", "sh", "-c", own, succeeds=False)
    assert "process 1 differs from process 0 in its data" in result.stderr
