import json

import numpy as np
import pandas as pd
import pytest

from seqdsl import SGD, Dense, Flatten, Predictor, Sequential, Table
from seqdsl.insight.samples import FileSampler
from seqdsl.runtime.records import as_records
from tests.processes import PENGUINS, imported_by

RECORD = {"strong": 2, "weak": -1, "steps": None, "colour": "red"}


def explain(cli, *arguments):
    (target,) = json.loads(cli("explain", *arguments, "--json").stdout)["targets"]
    return target


def test_importance_is_what_a_linear_model_implies(cli, linear, draw, tmp_path):
    draw(3000, 1).to_csv(file := tmp_path / "new.csv", index=False)
    found = explain(cli, linear, file)
    assert found["metric"] == "rmse"
    rises = {effect["column"]: effect["mean"] for effect in found["effects"]}
    assert list(rises) == ["strong", "colour", "weak", "steps"]
    expected = {"strong": 5 * 2**0.5, "colour": 8 / 3, "weak": 2**0.5, "steps": 0}
    assert rises == pytest.approx(expected, rel=0.05, abs=0.01)


def test_without_targets_it_measures_the_change_in_answers(cli, linear, draw, tmp_path):
    draw(300, 1).drop(columns="y").to_csv(file := tmp_path / "new.csv", index=False)
    found = explain(cli, linear, file)
    assert (found["metric"], found["effects"][0]["column"]) == ("change", "strong")


def test_contributions_are_a_linear_models_terms(cli, linear, draw, tmp_path):
    draw(1000, 1).to_csv(file := tmp_path / "new.csv", index=False)
    for others in ([], [file]):
        found = explain(cli, linear, *others, "--record", json.dumps(RECORD))
        parts = {each["column"]: each["contribution"] for each in found["contributions"]}
        expected = {"strong": 10, "colour": 8 / 3, "weak": -1, "steps": 0}
        assert parts == pytest.approx(expected, abs=0.3)
        assert found["answer"] == pytest.approx(Predictor(linear).predict_one(RECORD)["prediction"])
        assert found["average"] == pytest.approx(4 / 3, abs=0.4)


def test_a_record_is_explained_by_its_predicted_class(cli, penguins_run):
    record = pd.read_csv(PENGUINS).iloc[200].to_json()
    share = Predictor(penguins_run).predict_one(json.loads(record))["probabilities"]["Gentoo"]
    shown = cli("explain", penguins_run, "--record", record).stdout
    assert f"probability_Gentoo is {share:.4f}" in shown


def test_a_records_date_is_shown_as_a_date(cli, tmp_path):
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "y": np.arange(60.0)})
    model = Sequential([Dense(1)])
    model.compile(SGD(0.01), "mse")
    model.fit(Table(frame, "y"), verbose=0)
    model.export(path := tmp_path / "model.onnx")
    for given, shown in (("9 Feb 2024", "2024-02-09"), (None, None)):
        (part,) = explain(cli, path, "--record", json.dumps({"day": given}))["contributions"]
        assert part["value"] == shown


def test_a_files_own_spelling_of_a_class_can_be_renamed(cli, penguins_run, tmp_path):
    (file := tmp_path / "new.csv").write_text(PENGUINS.read_text().replace("Gentoo", "Papua"))
    assert "--label" in cli("explain", penguins_run, file, status=2).stderr
    shown = cli("explain", penguins_run, file, "--label", "Papua", "Gentoo").stdout
    assert "log_loss rises" in shown
    assert shown == cli("explain", penguins_run, PENGUINS).stdout


def test_packed_columns_and_image_patches_are_found(cli, tmp_path):
    x = np.random.default_rng(0).normal(size=(400, 8, 9))
    frame = pd.DataFrame(x.reshape(400, -1)).add_prefix("c").assign(y=x[:, 7, 7])
    frame.to_csv(tmp_path / "wide.csv", index=False)
    np.savez(tmp_path / "images.npz", x=x, y=frame.y)
    cases = {"wide.csv": ([Table(frame, "y")], "c70"), "images.npz": ([x, frame.y], "x[6:8, 6:9]")}
    for file, (data, name) in cases.items():
        model = Sequential([Flatten(), Dense(1)])
        model.compile(SGD(0.05), "mse")
        model.fit(*data, epochs=5, verbose=0)
        model.export(path := tmp_path / "model.onnx")
        assert explain(cli, path, tmp_path / file, "--repeats", 1)["effects"][0]["column"] == name
    record = json.dumps(x[0].tolist())
    assert "give a FILE" in cli("explain", path, "--record", record, status=2).stderr
    found = explain(cli, path, tmp_path / file, "--record", record)
    assert found["contributions"][0]["column"] == name
    assert "Table" in cli("drift", path, tmp_path / file, status=2).stderr


def test_a_sample_is_of_all_batches_and_of_labelled_rows(linear, draw, monkeypatch):
    batches = [draw(500, n).assign(weak=n) for n in range(4)]
    batches[0]["y"] = np.nan
    monkeypatch.setattr(FileSampler, "_batches", lambda self: map(as_records, batches))
    predictor = Predictor(linear)
    sample = FileSampler(predictor, PENGUINS).sample(300, predictor.schema.targets)
    assert np.bincount(sample.feeds["weak"].astype(int)) == pytest.approx([0, *[100] * 3], rel=0.25)


def test_mistakes_get_a_message(cli, linear, draw, tmp_path):
    assert "give FILE" in cli("explain", linear, status=2).stderr
    assert "not JSON" in cli("explain", linear, "--record", "{", status=2).stderr
    for rows, message in ((0, "no rows"), (1, "cannot be shuffled")):
        draw(rows, 0).to_csv(file := tmp_path / "few.csv", index=False)
        assert message in cli("explain", linear, file, status=2).stderr


def test_the_commands_import_only_what_they_need(linear, penguins_run):
    heavy = {"torch", "onnx", "matplotlib", "jinja2"}
    one = imported_by("explain", linear, "--record", json.dumps(RECORD))
    assert not (heavy | {"pyarrow", "pandas"}) & one
    assert not heavy & imported_by("drift", penguins_run, PENGUINS)
