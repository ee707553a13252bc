import json

import numpy as np
import pandas as pd
import pytest

from seqdsl import *
from seqdsl.errors import DeclarationError
from seqdsl.runtime.schema import Target
from seqdsl.spec.methods import Fit
from seqdsl.training.uncertainty import fit_uncertainty
from tests.drawing import close

DRAWS = np.random.default_rng(0)
X = DRAWS.uniform(0, 3, 40_000)
CHANCE = 1 / (1 + np.exp(7 - 2 * X))
FRAME = pd.DataFrame({"x": X, "rare": DRAWS.random(40_000) < CHANCE}).assign(
    size=np.exp(X + DRAWS.normal(size=40_000) * (0.05 + X / 10))
)
TRAIN, TEST = FRAME[:20_000], FRAME[20_000:]


def exported(folder, target, last, loss, columns=None, **fit):
    model = Sequential([Ensemble([Dense(8, "tanh"), last], members=2)])
    model.compile(Adam(CosineDecay(0.03, 500)), loss)
    table = Table(TRAIN[["x", target]], target, columns=columns)
    model.fit(table, None, 100, 5, 0, validation_split=0.5, **fit)
    model.save(folder)
    return model, Predictor(folder).predict(TEST)


@pytest.mark.parametrize("scale", ["standard", "log"])
def test_intervals_cover_their_share_and_widen_with_the_noise(scale, tmp_path, cli):
    _, answers = exported(tmp_path, "size", Dense(1), "mse", {"size": Number(scale)}, intervals=0.9)
    inside = (answers["lower"] <= TEST["size"]) & (TEST["size"] <= answers["upper"])
    assert 0.89 < inside.mean() < 0.91
    assert 0.85 < inside[TEST["x"] > 2].mean() < 0.95
    TEST.to_csv(tmp_path / "t.csv", index=False)
    assert (
        json.loads(cli("evaluate", tmp_path, tmp_path / "t.csv", "--json").stdout)["coverage"]
        == inside.mean()
    )
    assert cli("predict", tmp_path, tmp_path / "t.csv").stdout.startswith(
        "prediction,lower,upper\n"
    )
    assert cli("predict", tmp_path, tmp_path / "t.csv", "--bare").stdout.startswith("prediction\n")
    load_model(tmp_path).export(tmp_path / "again.onnx")
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "model.onnx").read_bytes()


def test_calibration_undoes_class_weights_in_the_file_and_in_predict(tmp_path):
    fit = {"class_weight": "balanced", "calibrate": True}
    model, answers = exported(tmp_path, "rare", Dense(1, "sigmoid"), "bce", **fit)
    assert np.abs(answers["probabilities"][:, 1] - CHANCE[20_000:]).mean() < 0.01
    close(model.predict(TEST), answers["probabilities"][:, 1:])
    model.set_weights(model.get_weights())
    assert np.abs(model.predict(TEST)[:, 0] - CHANCE[20_000:]).mean() > 0.1


def test_calibration_sharpens_smoothed_classes(tmp_path):
    loss = CategoricalCrossentropy(label_smoothing=0.3)
    _, answers = exported(tmp_path, "rare", Dense(2, "softmax"), loss, calibrate=True)
    assert answers["probabilities"][:, 1].mean() == pytest.approx(CHANCE.mean(), abs=0.015)


def test_a_threshold_for_f1_finds_a_rare_class(tmp_path):
    _, answers = exported(tmp_path, "rare", Dense(1, "sigmoid"), "bce", threshold="f1")
    said, truth = answers["prediction"], TEST["rare"]
    threshold = Predictor(tmp_path).schema.uncertainty[0].threshold
    np.testing.assert_array_equal(said, answers["probabilities"][:, 1] > threshold)
    best = max(
        2 * ((CHANCE[20_000:] > cut) & truth).sum() / ((CHANCE[20_000:] > cut).sum() + truth.sum())
        for cut in np.arange(0.05, 0.25, 0.01)
    )
    assert 2 * (said & truth).sum() / (said.sum() + truth.sum()) > best - 0.015
    assert Predictor(tmp_path).metadata.metrics["validation"]["recall"] > 0.3


def test_uncertainty_that_does_not_fit_the_task_is_an_error(tmp_path):
    with pytest.raises(DeclarationError, match="intervals is for a target of one number"):
        exported(tmp_path, "rare", Dense(1, "sigmoid"), "bce", intervals=0.9)
    with pytest.raises(DeclarationError, match="needs held-out rows"):
        Sequential([Dense(1)]).fit(X, X, calibrate=True)


def test_one_wild_row_does_not_tilt_intervals_and_they_never_narrow_past_the_data():
    draws = np.random.default_rng(0)
    predicted = draws.uniform(0, 1, (2000, 1))
    goal = predicted + (2 - predicted) * draws.normal(size=(2000, 1))
    goal[predicted.argmax()] = 1e6
    plan = Fit(predicted, goal, intervals=0.9, validation_split=0.2)
    fitted = fit_uncertainty(Target("y", "number"), predicted, goal, plan)
    assert fitted.reach == pytest.approx((2 * 1.645, -1.645, 1.645), rel=0.15)
