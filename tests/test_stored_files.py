"""Files of every released format keep opening, and answer as they did. Their data is made up."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seqdsl import Predictor, load_model
from seqdsl.runtime.metadata import FORMAT

FOLDERS = [Path(__file__).with_name("stored") / f"format{n}" for n in range(1, FORMAT + 1)]
pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def assert_answers_as_it_did(model, folder):
    expected = json.loads((folder / "expected.json").read_text())["answers"]
    answers = Predictor(model).predict(pd.read_csv(folder / "houses.csv")[:8])
    assert list(answers) == list(expected)
    for name, values in answers.items():
        if values.dtype == object:
            assert values.tolist() == expected[name]
        else:
            np.testing.assert_allclose(values, expected[name], rtol=1e-5)


def test_the_exported_file_scores(folder, cli):
    assert_answers_as_it_did(folder / "run/model.onnx", folder)
    for command in ("evaluate", "explain", "drift"):
        assert json.loads(cli(command, folder / "run", folder / "houses.csv", "--json").stdout)


def test_the_run_exports_the_same_answers(folder, cli, tmp_path):
    cli("export", folder / "run", "-o", tmp_path / "model.onnx")
    assert_answers_as_it_did(tmp_path / "model.onnx", folder)


def test_the_run_trains_on_with_its_optimizer(folder):
    history = (
        load_model(folder / "run").fit(epochs=1, shuffle=False, verbose=0, device="cpu").history
    )
    expected = json.loads((folder / "expected.json").read_text())["next_loss"]
    assert history["loss"] == [pytest.approx(expected, rel=1e-4)]
