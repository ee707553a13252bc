import re
import shutil
from html import unescape

import matplotlib
import numpy as np
import pandas as pd
import pytest

from seqdsl import *
from seqdsl.display.report import page
from tests.conftest import ROOT
from tests.processes import SPECS, python

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(day=pd.date_range("2020", periods=120))


def text_of(folder):
    html = (folder / "report.html").read_text("utf-8")
    return " ".join(unescape(re.sub(r"(?s)<style.*?</style>|<.*?>", " ", html)).split())


def fitted(layers, loss, *data, **options):
    model = Sequential(layers)
    model.compile("adam", loss)
    model.fit(*data, verbose=0, **options)
    return model


def test_a_run_has_every_part_and_needs_nothing_else(penguins_run):
    text, html = text_of(penguins_run), (penguins_run / "report.html").read_text("utf-8")
    parts = ["Confusion (test)", "ROC curve", "Calibration", "Learning curves", "Dense(16"]
    parts += ["baseline 0.4348", "Rise in the log_loss of species", "one-hot: 'Biscoe'"]
    assert [part for part in parts if part not in text] == []
    assert not re.search(r"<script|src=|href=\"[^#]", html)
    assert not any(place in html for place in (str(ROOT), str(penguins_run), "penguins.csv"))


def test_the_example_call_runs_and_answers_as_shown(penguins_run, monkeypatch):
    html = (penguins_run / "report.html").read_text("utf-8")
    code = unescape(re.search(r"(?s)<pre>(from seqdsl.*?)</pre>", html)[1])
    monkeypatch.chdir(penguins_run)
    exec(code.replace("model.predict_one", "answer = model.predict_one"), names := {})
    assert f"# {{'prediction': {names['answer']['prediction']!r}" in code


KINDS = {
    "Residuals, with the interval": lambda: fitted(
        [Dense(1)], "mse", Table(FRAME, "a"), validation_split=0.3, intervals=0.8
    ),
    "Answers for b": lambda: fitted([Dense(2)], "mse", Table(FRAME, ["a", "b"])),
    "positive above 0.3": lambda: fitted(
        [Dense(1, "sigmoid")],
        "binary_crossentropy",
        Table(FRAME.assign(a=FRAME.a > 0), "a"),
        threshold=0.3,
    ),
    "probability of a flag": lambda: fitted([Dense(4, "sigmoid")], "binary_crossentropy", X, X > 0),
    "x[0:1, 1:2]": lambda: fitted(
        [Flatten(), Dense(4, "softmax")],
        "categorical_crossentropy",
        X.reshape(-1, 2, 2),
        np.eye(4)[X.argmax(1)],
    ),
    "No rows were held out": lambda: fitted([Dense(4)], "mse", X, X, epochs=0),
    "Ensemble of 4": lambda: fitted(
        [Ensemble([Residual([Dense(4)]), Dense(1)])], "mse", X, X[:, 0]
    ),
    "8 more layers": lambda: fitted([Repeat(ReLU(), 30), Dense(1)], "mse", X, X[:, 0]),
    "saved without data": lambda: Sequential([Input((3,)), Dense(1)]),
}


@pytest.mark.parametrize("expected", KINDS)
def test_each_kind_of_model_has_a_report(expected, tmp_path):
    KINDS[expected]().save(tmp_path)
    assert expected in text_of(tmp_path)


def test_a_wide_tables_report_finds_the_column_and_stays_small(tmp_path):
    frame = pd.DataFrame(RNG.normal(size=(600, 150))).add_prefix("c")
    fitted([Dense(1)], "mse", Table(frame.assign(y=frame.c140), "y"), epochs=60).save(tmp_path)
    assert "the first 15 c140 " in text_of(tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 250_000


def test_folds_and_a_refit_are_told(cli, tmp_path):
    cli("train", SPECS / "iris_tanh.seq", "--out", tmp_path, "--folds", 2, "--refit")
    assert "cross-validation 2 folds" in text_of(tmp_path)
    assert "The test figures are from before" in text_of(tmp_path)


def test_users_text_stays_text(tmp_path):
    labels, name = ["<script>a</script>", r"$\nonsense{$", "_猫"], "<img src=x> {{ 7 * 7 }}"
    frame = pd.DataFrame({name: labels * 20, "</title><b>": labels * 20})
    model = fitted([Dense(3, "softmax")], "sparse_categorical_crossentropy", Table(frame, -1))
    with matplotlib.rc_context({"text.usetex": True}):
        model.save(tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search("<script|<img|</title><b>", html)
    assert set(labels) <= set(map(unescape, re.findall(r">([^<]*)</text>", html)))
    assert name in text_of(tmp_path)


def test_no_report_outlives_its_model(cli, penguins_run, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "report_page", lambda *_: 1 / 0)
    for options in (["--no-report"], []):
        run = shutil.copytree(penguins_run, tmp_path / str(len(options)))
        result = cli("train", SPECS / "iris_tanh.seq", "--out", run, "--force", *options)
        assert ("but report.html is not" in result.stderr) == (not options)
        assert "setosa" in Predictor(run).classes
        assert not (run / "report.html").exists()


def test_an_import_without_a_report_ends_cleanly(tmp_path):
    import keras

    keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)]).save(tmp_path / "model.keras")
    python("-m", "seqdsl", "import", "model.keras", "--out", "run", "--no-report", cwd=tmp_path)
    assert (tmp_path / "run/model.onnx").exists()
    assert not (tmp_path / "run/report.html").exists()


def test_a_model_and_a_history_show_themselves():
    assert Sequential()._repr_html_() is None
    assert "Dense(3)" in Sequential([Dense(3)])._repr_html_()
    model = fitted([Dense(1)], "mse", X, X[:, 0], epochs=2, validation_split=0.2)
    assert "5 parameters" in model._repr_html_()
    assert ">validation</text>" in model.history._repr_html_()
