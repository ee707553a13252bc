import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seqdsl import Number, Predictor, load_spec
from tests.processes import IRIS, PENGUINS, imported_by

DRAWS = np.random.default_rng(0)
A, B, C = DRAWS.normal(size=(3, 1500)).round(3)
SHOP = DRAWS.integers(40, size=1500)
SALES = pd.DataFrame({"OrderId": np.arange(1500) * 3, "a": A, "b": B, "c": C, "shop": SHOP * 7})
EFFECT = DRAWS.normal(size=40)[SHOP] * 2


@pytest.fixture
def init(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(frame, target, *options):
        frame.to_csv("t.csv", index=False)
        cli("init", "t.csv", "--target", target, "--force", *options)
        return load_spec("t.seq")

    return run


@pytest.mark.parametrize(
    ("file", "target", "preset", "metric", "least"),
    [
        (IRIS, -1, "default", "accuracy", 0.93),
        (PENGUINS, "sex", "best", "accuracy", 0.85),
        (PENGUINS, "body_mass_g", "fast", "r2", 0.8),
    ],
)
def test_init_then_train_gives_a_good_model(file, target, preset, metric, least, cli, tmp_path):
    cli("init", file, "--target", target, "--preset", preset, "-o", tmp_path / "a.seq")
    run = json.loads(cli("train", tmp_path / "a.seq", "--out", tmp_path / "run", "--json").stdout)
    assert run["metrics"]["validation"][metric] >= least
    assert (run["engine"], run["device"]) in (("onnxruntime", "cpu"), ("cuda-graph", "cuda"))
    assert ("lower" in Predictor(run["model"]).predict(pd.read_csv(file))) == (metric == "r2")


def test_identifiers_and_leaks_are_dropped_and_codes_are_categories(init, cli):
    frame = SALES.assign(
        online=(A + EFFECT).round(3), walk_in=(B + DRAWS.normal(size=1500)).round(3)
    )
    table = init(frame.assign(total=frame["online"] + frame["walk_in"]), "total").plan.x
    assert (table.drop, list(table.columns)) == (("OrderId", "online", "walk_in"), ["shop"])
    lines = Path("t.seq").read_text().splitlines()
    Path("t.seq").write_text("\n".join(line for line in lines if "target away" not in line))
    assert "'online', 'walk_in', which gives the target away" in cli("check", "t.seq").stderr


@pytest.mark.parametrize(
    "leak",
    [np.where(A > 1, "gone", "here"), np.where(A > 1, np.nan, B), A * 2],
    ids=["a label", "a gap", "a cut"],
)
def test_a_column_that_settles_the_class_is_dropped(leak, init):
    assert init(SALES[["b", "c"]].assign(leak=leak, y=A > 1), "y").plan.x.drop == ("leak",)


def test_the_task_follows_from_the_target_unless_it_is_stated(init):
    frame = SALES[["a", "b"]].assign(stars=np.clip((A + C).round() + 3, 1, 5))
    assert init(frame, "stars").compiled.loss.task == "categorical"
    assert init(frame, "stars", "--task", "regression").compiled.loss.task == "number"
    assert init(frame, "a").compiled.loss.task == "number"


@pytest.mark.parametrize("columns", [8, 40])
def test_a_small_regression_is_fitted_and_stays_in_range_far_from_its_rows(columns, init):
    draws = np.random.default_rng(1)
    x = pd.DataFrame(draws.normal(size=(1200, columns))).add_prefix("x")
    y = x.iloc[:, :8].sum(axis=1) + draws.normal(size=1200)
    model = init(x[:900].assign(y=y[:900]), "y")
    model.fit(verbose=0)
    assert 'activation="gaussian"' in Path("t.seq").read_text()
    assert np.mean((model.predict(x[900:])[:, 0] - y[900:]) ** 2) ** 0.5 < 1.3
    extremes = model.predict(x[:2] * 0 + np.array([[-50], [50]]))
    assert (np.abs(extremes) < 1.2 * y.abs().max()).all()


@pytest.mark.parametrize(("rows", "wild"), [(400, 1), (400, 7), (3000, 1)])
def test_a_few_wild_targets_do_not_sway_the_model(rows, wild, init, cli):
    draws = np.random.default_rng(rows)
    x = pd.DataFrame(draws.normal(size=(rows + 500, 3)), columns=[*"abc"])
    y = 2 * x["a"] + np.sin(2 * x["b"]) + 0.3 * draws.normal(size=len(x))
    model = init(x.assign(y=y.mask(y.index < wild, 1000))[:rows], "y")
    model.fit(verbose=0)
    assert np.mean((model.predict(x[rows:])[:, 0] - y[rows:]) ** 2) ** 0.5 < 0.5
    assert "such as 1000" in cli("init", "t.csv", "--target", "y", "-o", "-").stderr


@pytest.mark.parametrize(
    ("y", "columns"),
    [
        (np.exp(A + B + C / 5), {"y": Number("log")}),
        (np.exp(A + B + C / 5) - 1, None),
        (np.exp(A / 4 + C), None),
        (A + C + 1000 * (B > 2.4), None),
        (np.where(C > 2.4, 1000 + A, 0), None),
    ],
    ids=["products", "negative", "medians would mislead", "explained giants", "rare amounts"],
)
def test_the_targets_scale_follows_from_its_values(y, columns, init):
    frame = SALES[["a", "b"]].assign(rare=B > 2.4, y=y)
    written = init(frame, "y", "--task", "regression").plan.x.columns
    assert repr(written) == repr(columns)


@pytest.mark.parametrize("rows", [6, 61])
def test_a_tiny_table_with_odd_names_gets_a_spec_that_trains(rows, init):
    frame = pd.DataFrame({'say "a"\\': A, "b's # c": B > 0, "2024": C})[:rows]
    assert init(frame, "2024").fit(verbose=0).history["loss"][-1] < 2


def test_a_spec_is_not_overwritten_and_init_needs_no_torch(cli, tmp_path):
    assert "torch" not in imported_by("init", IRIS, "--target", "species", "-o", tmp_path / "a.seq")
    assert "exists" in cli("init", IRIS, "--target", 0, "-o", tmp_path / "a.seq", status=2).stderr
    assert "'species'" in cli("init", IRIS, "--target", "specis", "-o", "-", status=2).stderr


def test_compact_dates_and_sentinels_are_noticed(init, cli):
    days = pd.date_range("2022-01-01", periods=1500).strftime("%Y%m%d").astype(int)
    frame = SALES[["a", "b"]].assign(day=days, c=np.where(C > 2, -999, C))
    assert repr(init(frame, "a").plan.x.columns) == "{'day': Date()}"
    assert "--missing -999" in cli("init", "t.csv", "--target", "a", "-o", "-").stderr
    assert "one target" in cli("init", "t.csv", "--target", "a", "--target", "b", status=2).stderr
