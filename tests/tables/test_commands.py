import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from seqdsl.cli.evaluate import evaluate
from seqdsl.cli.inspect import inspect
from seqdsl.cli.predict import predict
from seqdsl.errors import SeqdslError
from seqdsl.runtime.predictor import Predictor
from seqdsl.runtime.schema import ArrayInput, Schema, Target
from seqdsl.tables import delimited
from tests.runtime.linear import fitted, linear_model

PENGUINS = Path(__file__).parents[2] / "specs/data/penguins.csv"
FRAME = pd.read_csv(PENGUINS)
PROBABILITIES = ["probability_Adelie", "probability_Chinstrap", "probability_Gentoo"]


def run(command, *arguments, stdin=None):
    return CliRunner().invoke(command, map(str, arguments), input=stdin, catch_exceptions=False)


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2000)
    (path := tmp_path / "model.onnx").write_bytes(linear_model(fitted(PENGUINS, "species").schema))
    return path


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", pd.read_csv),
        ("out.csv.gz", pd.read_csv),
        ("out.tsv", pd.read_table),
        ("out.parquet", pd.read_parquet),
        ("out.xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
        ("out.json", pd.read_json),
        ("out.jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_predict_writes_a_row_for_each_row(model, tmp_path, name, read):
    result = run(
        predict, model, PENGUINS, "-o", tmp_path / name, "--keep", "island", "--as", "kind"
    )
    written, expected = read(tmp_path / name), Predictor(model).predict(FRAME)
    assert list(written) == ["island", "kind", *PROBABILITIES]
    assert written.island.tolist() == FRAME.island.tolist()
    assert written.kind.tolist() == expected["prediction"].tolist()
    assert_allclose(written[PROBABILITIES], expected["probabilities"], atol=1e-6)
    assert "missing values: sex 11, bill_length_mm 2" in result.stderr


def test_stdin_without_a_header_or_a_target(model):
    rows = FRAME.drop(columns="species").to_csv(header=False, index=False)
    assert run(predict, model, "-", stdin=rows).stdout == run(predict, model, PENGUINS).stdout


def test_a_header_alone_gives_a_header(model):
    result = run(predict, model, "-", stdin=",".join(FRAME) + "\n")
    assert result.stdout == ",".join(["prediction", *PROBABILITIES]) + "\n"


def test_one_record(model):
    record = FRAME.to_dict("records")[0] | {"island": "Atlantis"}
    result = run(predict, model, "--record", json.dumps(record))
    assert json.loads(result.stdout) == Predictor(model).predict_one(record)
    assert "island 1, such as 'Atlantis'" in result.stderr


def test_kept_text_never_becomes_a_formula(model):
    rows = FRAME[:5].assign(id=["=1+1", "-1", "+", "007", 'a,"b"']).to_csv(index=False)
    written = pd.read_csv(io.StringIO(run(predict, model, "-", "--keep", "id", stdin=rows).stdout))
    assert written.id.tolist() == ["'=1+1", "-1", "+", "007", 'a,"b"']


def test_a_failure_leaves_files_as_they_were(model, tmp_path):
    (source := tmp_path / "in.csv").write_text(
        PENGUINS.read_text() + "Adelie,Dream,x,1,1,1,male,1\n"
    )
    (output := tmp_path / "out.csv").write_text("before")
    with pytest.raises(SeqdslError, match=r"in.csv, row 345, column 'bill_length_mm'"):
        run(predict, model, source, "-o", output)
    with pytest.raises(SeqdslError, match="is the input"):
        run(predict, model, source, "-o", source)
    assert output.read_text() == "before"
    assert len(list(tmp_path.iterdir())) == 3


def test_evaluate_points_out_labels_that_the_model_lacks(model):
    rows = FRAME.replace("Gentoo", "Gentoo.").to_csv(index=False)
    with pytest.raises(SeqdslError, match=r"--label 'Gentoo\.' 'Gentoo'"):
        run(evaluate, model, "-", stdin=rows)
    result = run(evaluate, model, "-", "--json", "--label", "Gentoo.", "Gentoo", stdin=rows)
    accuracy = (Predictor(model).predict(FRAME)["prediction"] == FRAME.species).mean()
    assert json.loads(result.stdout)["accuracy"] == accuracy
    assert f"{accuracy:.4f}" in run(evaluate, model, PENGUINS).stdout


def test_array_models_read_npz_and_csv(tmp_path):
    schema = Schema(arrays=(ArrayInput("x", (2, 2)),), targets=(Target("y", "classes", (0, 1, 2)),))
    (model := tmp_path / "model.onnx").write_bytes(linear_model(schema))
    x = np.random.default_rng(0).normal(size=(20, 2, 2))
    y = Predictor(model).predict(x)["prediction"]
    np.savez(tmp_path / "a.npz", x_train=x[:1], x_test=x, y_test=np.eye(3)[y])
    np.savetxt(tmp_path / "a.csv", np.c_[x.reshape(20, 4), y], delimiter=",")
    for name in ("a.npz", "a.csv"):
        assert json.loads(run(evaluate, model, tmp_path / name, "--json").stdout)["accuracy"] == 1
        rows = json.loads(run(predict, model, tmp_path / name, "--json").stdout)
        assert [row["prediction"] for row in rows] == y.tolist()


def test_inspect(model):
    shown = json.loads(run(inspect, model.parent, "--json").stdout)
    assert shown["inputs"][0] == {"name": "island", "type": "string", "shape": ["N"]}
    assert shown["outputs"][1] == {"name": "probabilities", "type": "float32", "shape": ["N", 3]}
    assert "one-hot: 'Biscoe', 'Dream', 'Torgersen'" in run(inspect, model).stdout


def test_names_cannot_steer_the_terminal(tmp_path):
    frame = pd.DataFrame({"[red]a\x1b[2J": [1.5, 2.5, 1, 4], "y": list("abab")})
    (tmp_path / "model.onnx").write_bytes(linear_model(fitted(frame, "y").schema))
    shown = run(inspect, tmp_path).stdout
    assert "[red]a\\x1b[2J" in shown
    assert "\x1b" not in shown
