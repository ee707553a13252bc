"""Real processes, really killed."""

import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from seqdsl.jobs import journal
from seqdsl.training import folders, weights_file
from tests.processes import PENGUINS

SPEC = f"""
data = Table({str(PENGUINS)!r}, "sex", test_split=0.1)
model = Sequential([Dense(16), BatchNormalization(), ReLU(), Dropout(0.2), Dense(1, "sigmoid")])
model.compile(Adam(0.01), "binary_crossentropy")
model.fit(data, None, 7, 150, validation_split=0.2, refit=True, device="cpu", callbacks=[
    ReduceLROnPlateau(factor=0.9, patience=3),
    EarlyStopping(patience=1000, restore_best_weights=True),
])
"""
# Checkpoints after every epoch, so that a short run has some.
EAGERLY = "from seqdsl.jobs import journal; journal.RunJournal.is_due = lambda self: True;"


@pytest.fixture(scope="module")
def unbroken(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "a.seq").write_text(SPEC)
    cli("train", folder / "a.seq", "--out", folder / "run", "--seed", 5)
    return folder / "a.seq", (folder / "run/model.onnx").read_bytes()


def start(spec, out):
    """A run that has done some epochs, and is now paused."""
    program = f"{EAGERLY} from seqdsl.cli.main import run; run()"
    command = [sys.executable, "-c", program, "train", spec, "--out", out, "--seed", "5"]
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    next(line for line in process.stderr if line.startswith("Epoch 40/"))
    process.send_signal(signal.SIGSTOP)
    time.sleep(0.05)
    return process


@pytest.mark.parametrize(
    "death", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name
)
def test_a_killed_run_resumes_to_the_same_file(death, unbroken, cli, tmp_path):
    spec, expected = unbroken
    with start(spec, tmp_path) as process:
        try:
            rival = cli("train", spec, "--out", tmp_path, "--force", status=2).stderr
        finally:
            process.send_signal(death)
            process.send_signal(signal.SIGCONT)
        last_words = process.stderr.read()
    assert "another process" in rival
    assert "Traceback" not in last_words
    assert ("--resume" in last_words) == (death != signal.SIGKILL)
    assert "--resume continues" in cli("train", spec, "--out", tmp_path, status=2).stderr
    resumed = cli("train", spec, "--out", tmp_path, "--resume").stderr
    assert "Epoch 30/150" not in resumed
    assert (tmp_path / "model.onnx").read_bytes() == expected
    assert not [path for path in tmp_path.iterdir() if path.name.startswith((".", "checkpoint"))]
    assert "finished already" in cli("train", spec, "--out", tmp_path, "--resume").stderr


def fill_the_disk_at(monkeypatch, write):
    writes = iter(range(write))

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(journal.RunJournal, "is_due", lambda self: True)
    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("write", [0, 20, 153], ids=["at once", "in training", "in saving"])
def test_a_run_that_filled_the_disk_resumes(write, unbroken, cli, tmp_path, monkeypatch):
    spec, expected = unbroken
    with monkeypatch.context() as patch:
        fill_the_disk_at(patch, write)
        assert (
            "No space left" in cli("train", spec, "--out", tmp_path, "--seed", 5, status=2).stderr
        )
    assert not (tmp_path / "run.json").exists()
    cli("train", spec, "--out", tmp_path, "--seed", 5, "--resume")
    assert (tmp_path / "model.onnx").read_bytes() == expected


def test_resuming_with_changes_is_refused(unbroken, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        fill_the_disk_at(patch, 5)
        cli("train", unbroken[0], status=2)
    (tmp_path / "a.seq").write_text(SPEC.replace("0.01", "0.02"))
    (tmp_path / "b.csv").write_text(PENGUINS.read_text().replace("39.1", "39.2"))
    for arguments, what in {
        ("a.seq",): "spec",
        (unbroken[0], "--data", "b.csv"): "data",
        (unbroken[0], "--seed", 1): "seed",
    }.items():
        assert f"a different {what}," in cli("train", *arguments, "--resume", status=2).stderr
    assert (
        weights_file.unpack(folders.latest_unfinished("a") / folders.CHECKPOINT).record["epochs"]
        == 4
    )


def test_a_diverged_run_exports_nothing(cli, tmp_path):
    rows = np.random.default_rng(0).normal(size=(50, 2)) * 1e6
    np.savez(tmp_path / "a.npz", x_train=rows, y_train=rows[:, 0])
    spec = 'm = Sequential([Dense(1)])\nm.compile("sgd", "mse")\nm.fit(Arrays("a.npz"), epochs=9)'
    (tmp_path / "a.seq").write_text(spec)
    message = cli("train", tmp_path / "a.seq", "--out", tmp_path / "run", status=2).stderr
    assert "the loss became" in message
    assert "scale them" in message
    assert not (tmp_path / "run").exists()
