from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import numpy as np
import onnx
import pandas as pd
import pytest
import torch

from seqdsl import Adam, Category, Dense, InputError, Number, Predictor, Sequential, Table
from seqdsl.runtime.sessions import onnxruntime, open_session
from seqdsl.training.export import ExportError
from seqdsl_onnx.graph import apply
from seqdsl_onnx.operators import RULES
from tests.drawing import close
from tests.processes import PENGUINS

FRAME = pd.read_csv(PENGUINS)


def fitted(table, units=3, ending="softmax", loss="categorical_crossentropy", epochs=5):
    model = Sequential([Dense(8, "relu"), Dense(units, ending)])
    model.compile(Adam(0.02), loss)
    model.fit(table, epochs=epochs, verbose=0)
    return model


def predictor_of(model, folder):
    model.export(folder / "model.onnx")
    return Predictor(folder / "model.onnx")


def test_the_file_keeps_to_its_format(penguins_run):
    model = onnx.load(penguins_run / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == 8
    assert {o.domain: o.version for o in model.opset_import} == {"": 17, "ai.onnx.ml": 2}
    assert b"penguins.csv" not in (penguins_run / "model.onnx").read_bytes()


def test_bare_onnxruntime_on_raw_values_equals_the_predictor(penguins_run):
    session = onnxruntime.InferenceSession(penguins_run / "model.onnx")
    feeds = {
        port.name: FRAME[port.name].to_numpy(float)
        if port.type == "tensor(double)"
        else FRAME[port.name].to_numpy(object)
        for port in session.get_inputs()
    }
    prediction, probabilities = session.run(["prediction", "probabilities"], feeds)
    answers = Predictor(penguins_run).predict(FRAME[FRAME.columns[::-1]])
    np.testing.assert_array_equal(prediction, answers["prediction"])
    np.testing.assert_array_equal(probabilities, answers["probabilities"])
    assert (prediction == FRAME["species"]).mean() > 0.97


def test_raw_records_as_they_come(penguins_run):
    predictor, record = Predictor(penguins_run), FRAME.iloc[0].to_dict()
    answer = predictor.predict_one(record)
    assert predictor.predict_one({key: str(value) for key, value in record.items()}) == answer
    gaps = [predictor.predict_one(record | {"island": gap}) for gap in (None, np.nan, "", "Mars")]
    assert all(each == gaps[0] != answer for each in gaps)
    assert predictor.predict(FRAME[:0])["probabilities"].shape == (0, 3)
    extreme = predictor.predict_one(record | {"body_mass_g": 1e300})
    assert sum(extreme["probabilities"].values()) == pytest.approx(1)
    with pytest.raises(InputError, match="row 2, column 'body_mass_g'"):
        predictor.predict([record, record | {"body_mass_g": "heavy"}])


@pytest.mark.parametrize("treatment", [Category(), Category(dimensions=4)], ids=repr)
def test_an_unseen_label_is_the_average_label(treatment, tmp_path):
    table = Table(FRAME[["island", "year"]], "year", columns={"island": treatment})
    model = Sequential([Dense(1)])
    model.compile("adam", "mse")
    model.fit(table, verbose=0)
    shares = FRAME["island"].value_counts(normalize=True)
    answers = predictor_of(model, tmp_path).predict({"island": [*shares.index, "Mars"]})[
        "prediction"
    ]
    assert answers[-1] == pytest.approx(answers[:-1] @ shares.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], ["no", "yes"], [0.5, 1.5]], ids=str)
def test_the_prediction_is_the_original_label_even_beside_a_feature_of_its_name(labels, tmp_path):
    frame = pd.DataFrame({"prediction": [0.0, 1.0] * 50, "y": labels * 50})
    model = fitted(Table(frame, "y"), 1, "sigmoid", "binary_crossentropy")
    answer = predictor_of(model, tmp_path).predict_one({"prediction": 1})
    assert answer["prediction"] == labels[1]
    assert type(answer["prediction"]) is type(labels[1])
    assert answer["probabilities"][labels[1]] == pytest.approx(model.predict(frame)[1, 0])


@pytest.mark.parametrize("scale", ["standard", "log"])
def test_numbers_are_answered_and_reported_in_their_own_units(scale, tmp_path):
    table = Table(PENGUINS, "body_mass_g", columns={"body_mass_g": Number(scale)})
    model = fitted(table, 1, None, "mse", epochs=30)
    known = FRAME.dropna(subset="body_mass_g")
    predictor = predictor_of(model, tmp_path)
    errors = predictor.predict(known)["prediction"] - known["body_mass_g"]
    assert errors.abs().mean() < 260
    assert model.evaluate(table, verbose=0) == pytest.approx((errors**2).mean(), rel=1e-4)
    assert np.isfinite(
        predictor.predict(known.assign(year=[1e300, -1e300] * 171))["prediction"]
    ).all()


def test_nothing_is_written_if_the_file_disagrees(tmp_path, monkeypatch):
    model = fitted(Table(PENGUINS, "species"))
    monkeypatch.setitem(RULES, "relu", lambda out, x: apply("LeakyRelu", x))
    with pytest.raises(ExportError, match="would not match"):
        model.save(tmp_path / "run")
    assert not list(tmp_path.rglob("*.*"))


def test_large_unscaled_inputs_do_not_fail_the_check(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 30)) * 1e5
    model = Sequential([Dense(64, "relu"), Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy")
    model.fit(rows, rows[:, 0] > 0, verbose=0)
    answers = predictor_of(model, tmp_path).predict(rows)["prediction"]
    np.testing.assert_array_equal(answers, model.predict_classes(rows)[:, 0])


@pytest.mark.filterwarnings("ignore")
def test_torchs_own_exporter_agrees(tmp_path):
    rows = np.random.default_rng(0).normal(size=(5, 4)).astype("float32")
    model = Sequential([Dense(8, "gelu", input_dim=4), Dense(2)])
    torch.onnx.export(
        model.to_torch(), (torch.from_numpy(rows),), tmp_path / "t.onnx", dynamo=False
    )
    theirs = onnxruntime.InferenceSession(tmp_path / "t.onnx")
    (expected,) = theirs.run(None, {theirs.get_inputs()[0].name: rows})
    close(predictor_of(model, tmp_path).predict(rows)["prediction"], expected)


@pytest.mark.parametrize(("columns", "encoders"), [(9, 9), (14, 1), (66, 3), (80, 2)])
def test_many_categories_are_looked_up_together(columns, encoders, tmp_path):
    draws = np.random.default_rng(0)
    labels = {f"c{n}": draws.choice([*"abcdefg"[n % 3 : 4 + n % 4]], 200) for n in range(columns)}
    frame = pd.DataFrame(labels).assign(y=draws.choice([*"xyz"], 200))
    predictor = predictor_of(model := fitted(Table(frame, "y")), tmp_path)
    operators = [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node]
    assert operators.count("LabelEncoder") == encoders
    later = frame.mask(draws.random(frame.shape) < 0.2, "unseen")
    later = later.mask(draws.random(frame.shape) < 0.2, "a")  # Only some columns know it.
    feeds = {name: later[name].to_numpy(object) for name in labels}
    raw = open_session((tmp_path / "model.onnx").read_bytes()).run(["probabilities"], feeds)
    close(raw[0], model.predict(later))
    close(predictor.predict(later)["probabilities"], model.predict(later))
    assert predictor.predict(later[:0])["probabilities"].shape == (0, 3)


@pytest.mark.parametrize(("numbers", "categories"), [(1, 0), (20, 0), (70, 12), (8, 8), (0, 14)])
def test_wide_records_score_as_in_a_batch_from_any_thread(numbers, categories, tmp_path):
    draws, labels = np.random.default_rng(0), ["a", "Köln", "東京", "long " * 40 + "label"]
    frame = pd.DataFrame(draws.normal(size=(200, numbers))).add_prefix("x")
    frame = frame.assign(**{f"c{n}": draws.choice(labels, 200) for n in range(categories)})
    model = fitted(Table(frame.assign(y=draws.choice([*"xyz"], 200)), "y"))
    predictor, records = predictor_of(model, tmp_path), frame.to_dict("records")
    for record, odd in zip(records[::3], cycle([None, np.nan, "unseen", " A "])):
        record["c0"] = odd
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(predictor.predict_one, records))
    batch = predictor.predict(records)
    assert [each["prediction"] for each in answers] == batch["prediction"].tolist()
    close(np.array([[*each["probabilities"].values()] for each in answers]), batch["probabilities"])
