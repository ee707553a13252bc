"""Folds, refitting and tuning."""

import json
import re
import subprocess
import sys

import optuna
import pandas as pd
import pytest

from seqdsl import Predictor, load_spec
from tests.conftest import ROOT
from tests.processes import PENGUINS, SPECS

OPEN = re.search(r"(?s)title=open\n(.*?)```", (ROOT / "docs/tuning.md").read_text())[1]


def test_folds_cover_the_rows_outside_the_test_and_leave_the_export_alone(
    cli, penguins_run, tmp_path
):
    printed = cli("train", SPECS / "penguins.seq", "--folds", 5, "--out", tmp_path, "--json")
    accuracy = json.loads(printed.stdout)["folds"]["accuracy"]
    assert [value * 55 for value in accuracy["values"]] == pytest.approx([54] * 5, abs=2)
    assert accuracy["std"] < 0.03
    assert (tmp_path / "model.onnx").read_bytes() == (penguins_run / "model.onnx").read_bytes()


def test_a_refit_trains_on_all_rows_and_keeps_the_honest_figures(cli, penguins_run, tmp_path):
    printed = cli(
        "train", SPECS / "penguins.seq", "--refit", "--folds", 2, "--out", tmp_path
    ).stdout
    assert "trained on 344 rows" in printed
    refitted, first = (Predictor(run).metadata.metrics for run in (tmp_path, penguins_run))
    assert refitted["test"] == first["test"]
    assert sum(map(sum, refitted["train"]["confusion"])) == 344


@pytest.fixture
def tune(cli, tmp_path):
    (tmp_path / "a.seq").write_text(OPEN.replace("epochs=30", "epochs=12"))

    def run(*options, data=PENGUINS, out="run", status=0):
        where = ("--data", data, "--out", tmp_path / out, "--no-report", "--json")
        result = cli("tune", tmp_path / "a.seq", *where, *options, status=status)
        return result.stderr if status else json.loads(result.stdout)

    return run


def test_tune_writes_a_plain_spec_and_its_run_and_continues(tune, cli, tmp_path):
    first = tune("--trials", 6, "--jobs", 1)["tuning"]
    more = tune("--trials", 24, "--jobs", 2)
    assert (first["trials"], more["tuning"]["trials"] in (24, 25)) == (6, True)
    assert more["tuning"]["pruned"] > 0
    assert more["tuning"]["val_loss"] <= first["val_loss"]
    assert more["metrics"]["test"]["accuracy"] > 0.8
    assert load_spec(tmp_path / "run/spec.seq").layers[0].units in more["tuning"]["values"].values()
    assert "seqdsl tune" in cli("train", tmp_path / "a.seq", status=2).stderr
    cli("check", tmp_path / "a.seq", "--data", PENGUINS)


def test_the_search_never_sees_the_test_rows(tune, tmp_path):
    spec = (tmp_path / "a.seq").read_text()
    (tmp_path / "a.seq").write_text(spec.replace("test_split=0.2", 'test="test.csv"'))
    birds, found = pd.read_csv(PENGUINS), []
    for name, sexes in {"a": birds["sex"], "b": birds["sex"][::-1].to_numpy()}.items():
        birds.assign(sex=sexes).to_csv(tmp_path / "test.csv", index=False)
        found.append(tune("--trials", 4, "--jobs", 1, out=name))
    assert found[0]["tuning"]["values"] == found[1]["tuning"]["values"]
    assert found[0]["tuning"]["val_loss"] == found[1]["tuning"]["val_loss"]
    assert found[0]["metrics"]["test"] != found[1]["metrics"]["test"]


def test_a_trial_that_makes_no_model_ends_alone(tune, tmp_path):
    spec = OPEN.replace("Dense(1,", "Dense(Choice(1, 3),").replace("epochs=30", "epochs=2")
    (tmp_path / "a.seq").write_text(spec)
    assert tune("--trials", 8, "--jobs", 1)["tuning"]["pruned"] > 0
    assert load_spec(tmp_path / "run/spec.seq").layers[-1].units == 1
    assert "use loss" in tune("--metric", "auc", status=2)


@pytest.mark.parametrize("folders", ["ab", "aa"], ids=["own folders", "one folder"])
def test_two_processes_share_a_study_and_its_winner(folders, tmp_path):
    (tmp_path / "a.seq").write_text(OPEN.replace("epochs=30", "epochs=150"))
    storage = f"sqlite:///{tmp_path / 'shared.db'}"
    command = [sys.executable, "-m", "seqdsl", "tune", "a.seq", "--data", PENGUINS, "--json"]
    command += ["--storage", storage, "--trials", "16", "--jobs", "1", "--no-report", "--out"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [
        subprocess.Popen([*command, out], cwd=tmp_path, text=True, **pipes) for out in folders
    ]
    outputs = [process.communicate(timeout=200) for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    (name,) = optuna.get_all_study_names(storage)
    trials = optuna.load_study(study_name=name, storage=storage).trials
    own = [int(re.search(r"(\d+) trials in", remarks)[1]) for _, remarks in outputs]
    assert sum(own) == len(trials) in (16, 17)
    assert len({str(trial.params) for trial in trials}) == len(trials)
    first, second = (json.loads(printed) for printed, _ in outputs)
    assert first["tuning"]["values"] == second["tuning"]["values"]
    assert first["metrics"] == second["metrics"]
