import json
import os
import pty
import shutil
import statistics
import subprocess
import sys

import pytest
import torch

from seqdsl import Predictor, load_spec
from seqdsl.utils import set_random_seed
from tests.processes import PENGUINS, SPECS, imported_by, python

CUSTOMER = {
    "CreditScore": 600,
    "Geography": "France",
    "Gender": "Male",
    "Age": 40,
    "Tenure": 3,
    "Balance": 60000,
    "NumOfProducts": 2,
    "HasCrCard": 1,
    "IsActiveMember": 1,
    "EstimatedSalary": 50000,
}


def train(cli, spec, out, *options):
    return json.loads(cli("train", spec, "--out", out, "--json", *options).stdout)


@pytest.mark.parametrize(
    ("spec", "data", "split", "metric", "least"),
    [
        ("churn", "Churn_Modelling.csv", "test", "accuracy", 0.85),
        ("pima", "pima-indians-diabetes.csv", "train", "accuracy", 0.80),
        ("mnist", "mnist.npz", "test", "accuracy", 0.965),
        ("iris", None, "test", "accuracy", 0.86),
        ("iris_tanh", None, "test", "accuracy", 0.93),
        ("iris_tanh", "iris_r.csv", "test", "accuracy", 0.93),
        ("penguins", None, "test", "accuracy", 0.97),
        ("penguin_mass", None, "test", "r2", 0.8),
    ],
)
def test_a_shipped_spec_reaches_its_result(
    spec, data, split, metric, least, cli, tmp_path, request
):
    options = ["--data", request.getfixturevalue("shared_data") / data] if data else []
    runs = [
        train(cli, SPECS / f"{spec}.seq", tmp_path / str(n), "--seed", n, "--no-report", *options)
        for n in range(5)
    ]
    assert statistics.median(run["metrics"][split][metric] for run in runs) >= least
    if spec == "churn":
        assert [Predictor(run["model"]).predict_one(CUSTOMER)["prediction"] for run in runs] == [
            0
        ] * 5
        assert Predictor(runs[0]["model"]).schema.width == 13
    if spec == "iris_tanh":
        assert Predictor(runs[0]["model"]).schema.width == 4


def test_a_seed_gives_one_model_from_the_command_line_and_from_python(cli, tmp_path):
    spec = SPECS / "iris_tanh.seq"
    for name, seed in (("a", 3), ("b", 3), ("c", 4)):
        train(cli, spec, tmp_path / name, "--seed", seed, "--device", "cpu")
    set_random_seed(3)
    model = load_spec(spec)
    model.fit(device="cpu")
    model.export(tmp_path / "python.onnx")
    a, b, c = ((tmp_path / name / "model.onnx").read_bytes() for name in "abc")
    assert a == b == (tmp_path / "python.onnx").read_bytes() != c


def test_a_runs_spec_retrains_from_where_it_sits(cli, penguins_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("train", penguins_run / "spec.seq")
    (again,) = (tmp_path / "runs").iterdir()
    assert (again / "model.onnx").read_bytes() == (penguins_run / "model.onnx").read_bytes()
    assert {"model.onnx", "weights.safetensors", "spec.seq", "run.json"} <= {
        p.name for p in again.iterdir()
    }


def test_a_finished_run_is_kept_unless_forced(cli, penguins_run, tmp_path):
    shutil.copytree(penguins_run, tmp_path / "run")
    refused = cli("train", SPECS / "iris.seq", "--out", tmp_path / "run", status=2)
    assert "--force" in refused.stderr
    assert "Gentoo" in Predictor(tmp_path / "run").classes
    cli("train", SPECS / "iris.seq", "--out", tmp_path / "run", "--force")
    assert "setosa" in Predictor(tmp_path / "run").classes


def test_evaluate_reports_what_train_did(cli, tmp_path):
    spec = tmp_path / "all.seq"
    spec.write_text((SPECS / "penguin_mass.seq").read_text().replace(", test_split=0.2", ""))
    trained = train(cli, spec, tmp_path / "run", "--data", PENGUINS)["metrics"]["train"]
    evaluated = json.loads(cli("evaluate", tmp_path / "run", PENGUINS, "--json").stdout)
    assert evaluated == pytest.approx({name: trained[name] for name in ("rmse", "mae", "r2")})
    assert 200 < evaluated["rmse"] < 350


def test_export_writes_the_runs_file_again(cli, penguins_run, tmp_path):
    assert not cli("export", penguins_run, "-o", tmp_path / "a.onnx").stderr
    assert (tmp_path / "a.onnx").read_bytes() == (penguins_run / "model.onnx").read_bytes()
    moved = shutil.copytree(penguins_run, tmp_path / "far/away/from/its/data")
    assert "made-up rows" in cli("export", moved, "-o", tmp_path / "b.onnx", "--no-spec").stderr
    assert Predictor(tmp_path / "b.onnx").metadata.spec == ""


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_an_error(cli, tmp_path):
    result = cli("train", SPECS / "iris.seq", "--device", "cuda", "--out", tmp_path / "r", status=2)
    assert "the device is cuda, but torch" in result.stderr
    assert not (tmp_path / "r").exists()


def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere(tmp_path):
    arguments = ["-m", "seqdsl", "train", SPECS / "penguins.seq", "--force", "--out", tmp_path]
    lines = python(*arguments).stderr
    assert "Epoch 30/30 - loss: " in lines
    assert "\x1b" not in lines
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([sys.executable, *arguments], stderr=theirs, env=environment, check=True)
    assert "━" in os.read(ours, 1 << 16).decode(errors="replace")


def test_commands_import_only_what_they_need(penguins_run, tmp_path):
    heavy = {"torch", "onnx", "pandas"}
    assert not (heavy | {"numpy"}) & imported_by("--help")
    assert not heavy & imported_by("check", SPECS / "penguins.seq")
    assert not (heavy | {"pyarrow"}) & imported_by("inspect", penguins_run)
    training = imported_by("train", SPECS / "iris_tanh.seq", "--out", tmp_path / "run")
    assert "torch" in training
    assert not {"torch._dynamo", "pandas"} & training


def test_check_shows_layers_and_columns(cli):
    shown = cli("check", SPECS / "penguins.seq").stdout
    assert "227 parameters" in shown
    assert "one-hot: 'Biscoe', 'Dream', 'Torgersen'" in shown
    summary = json.loads(cli("check", SPECS / "penguins.seq", "--json").stdout)
    assert [layer["shape"] for layer in summary["layers"]] == [[16], [3]]
    assert summary["rows"] == {"train": 275, "test": 69}
