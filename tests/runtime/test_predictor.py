import json
import multiprocessing
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from seqdsl.errors import InputError, SeqdslError
from seqdsl.runtime.predictor import Predictor
from seqdsl.runtime.reader import Tally
from seqdsl.runtime.schema import ArrayInput, Schema, Target
from seqdsl.runtime.sessions import onnxruntime
from tests.runtime.linear import fitted, linear_model

PENGUINS = Path(__file__).parents[2] / "specs/data/penguins.csv"
FRAME = pd.read_csv(PENGUINS)
RECORD = FRAME.drop(columns="species").to_dict("records")[0]


@pytest.fixture(scope="module")
def model():
    return linear_model(fitted(PENGUINS, "species").schema)


@pytest.fixture(scope="module")
def predictor(model):
    return Predictor(model)


def shares(predictor, records):
    return predictor.predict(records)["probabilities"]


def test_equals_bare_onnxruntime(model, predictor):
    feeds = {
        name: column.to_numpy(float) if column.dtype.kind in "if" else column.fillna("").to_numpy()
        for name, column in FRAME.drop(columns="species").items()
    }
    prediction, probabilities = onnxruntime.InferenceSession(model).run(None, feeds)
    assert predictor.predict(FRAME)["prediction"].tolist() == prediction.tolist()
    assert_allclose(shares(predictor, FRAME), probabilities, atol=1e-6)
    assert predictor.classes == ["Adelie", "Chinstrap", "Gentoo"]


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame[frame.columns[::-1]].assign(extra=1),
        lambda frame: frame.rename(columns=lambda name: name.replace("_", " ").title()),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"island": "category"}),
        lambda frame: frame.assign(island=" " + frame.island.str.upper()),
        lambda frame: pd.read_csv(PENGUINS, dtype=str, keep_default_na=False),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_records(),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.drop(columns="species").to_numpy().tolist(),
        pa.table,
        lambda frame: pa.table(frame.astype({"island": "category"})),
        lambda frame: pa.concat_tables([pa.table(frame)[:9], pa.table(frame)[9:]]),
    ],
)
def test_every_form_of_records_scores_alike(predictor, reshape):
    assert_allclose(shares(predictor, reshape(FRAME)), shares(predictor, FRAME), atol=1e-6)


def test_one_record_scores_as_in_a_batch_from_any_thread(predictor):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(predictor.predict_one, FRAME.to_dict("records") * 3))
    found = [list(answer["probabilities"].values()) for answer in answers]
    assert_allclose(found, np.tile(shares(predictor, FRAME), (3, 1)), atol=1e-6)
    assert json.loads(json.dumps(answers[0])) == answers[0]


def test_many_rows_keep_their_order(predictor):
    many = shares(predictor, pd.concat([FRAME] * 40))
    assert_allclose(many, np.tile(shares(predictor, FRAME), (40, 1)), atol=1e-6)


@pytest.mark.parametrize("empty", [[], FRAME[:0], pa.table(FRAME)[:0]])
def test_zero_rows(predictor, empty):
    assert shares(predictor, empty).shape == (0, 3)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", "NA", np.inf])
def test_a_missing_number_is_the_median(predictor, gap):
    assert predictor.predict_one(RECORD | {"year": gap}) == predictor.predict_one(
        RECORD | {"year": FRAME.year.median()}
    )


def test_numbers_as_text_and_extreme_numbers(predictor):
    assert predictor.predict_one(RECORD | {"body_mass_g": "3,750"}) == predictor.predict_one(RECORD)
    extreme = predictor.predict_one(RECORD | {"year": 1e308, "bill_depth_mm": -1e308})
    assert sum(extreme["probabilities"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("record", "column", "words"),
    [
        (RECORD | {"year": "soon"}, "year", "'soon' is not a number"),
        (RECORD | {"year": "12%"}, "year", "percentage"),
        (RECORD | {"island": ["Dream"]}, "island", "not a single value"),
        ({k: v for k, v in RECORD.items() if k != "sex"}, "sex", "column"),
    ],
)
def test_bad_input_names_its_column_and_row(predictor, record, column, words):
    for score, data, row in (
        (predictor.predict_one, record, 1),
        (predictor.predict, [RECORD, record], 2),
    ):
        with pytest.raises(InputError, match=words) as caught:
            score(data)
        assert (caught.value.column, caught.value.row) == (column, row)


@pytest.mark.parametrize("change", [{"island": "Atlantis"}, {"body_mass_g": 1e6}])
def test_strict_refuses_what_training_never_saw(model, predictor, change):
    assert predictor.predict_one(RECORD | change)["prediction"] in predictor.classes
    with pytest.raises(InputError) as caught:
        pickle.loads(pickle.dumps(Predictor(model, strict=True))).predict_one(RECORD | change)
    assert {caught.value.column} == change.keys()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_survives_fork(predictor):
    many = pd.concat([FRAME] * 40)
    expected = shares(predictor, many)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_allclose(shares(predictor, many), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_needs_only_numpy_and_onnxruntime(model, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model)
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "pyarrow", "pandas", "rich"]))
from seqdsl.runtime.predictor import Predictor
predictor = Predictor({str(tmp_path)!r})
record = {RECORD}
assert predictor.predict([record])["prediction"][0] == predictor.predict_one(record)["prediction"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_truncated_foreign_and_newer_files(model):
    foreign = onnx.load_from_string(model)
    del foreign.metadata_props[:]
    for content, words in [
        (model[:200], "not a whole ONNX file"),
        (foreign.SerializeToString(), "seqdsl did not write"),
        (model.replace(b'"format":1', b'"format":2'), "upgrade seqdsl"),
        (model.replace(b'"targets"', b'"tergats"'), "damaged"),
    ]:
        with pytest.raises(SeqdslError, match=words):
            Predictor(content)


def test_a_model_cannot_point_at_a_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    proto = onnx.load_from_string(model)
    onnx.save(proto, "model.onnx", save_as_external_data=True, location="w", size_threshold=50)
    assert Path("w").exists()
    with pytest.raises(SeqdslError):
        Predictor("model.onnx")


@pytest.mark.skipif(onnxruntime.get_device() != "CPU", reason="needs the CPU build")
def test_cuda_never_falls_back_silently(model):
    with pytest.raises(SeqdslError, match="without CUDA"):
        Predictor(model, device="cuda")


def test_wide_tables_and_reserved_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 70))).add_prefix("v")
    frame = frame.assign(prediction=list("ab") * 15, numbers=list("xyz") * 10, y=[True, False] * 15)
    predictor = Predictor(linear_model(fitted(frame, "y").schema))
    inputs = [port["name"] for port in predictor.ports()["inputs"]]
    assert inputs == ["numbers", "input_prediction", "input_numbers"]
    one = predictor.predict_one(frame.iloc[3])["probabilities"]
    assert_allclose([one[False], one[True]], shares(predictor, frame)[3], atol=1e-5)


def array_predictor(*arrays):
    return Predictor(linear_model(Schema(arrays=arrays, targets=(Target("y", "classes", (0, 1)),))))


def test_array_models():
    images = np.random.default_rng(0).integers(2, size=(5, 2, 3))
    predictor = array_predictor(ArrayInput("x", (2, 3)))
    expected = shares(predictor, images)
    for form in (images.tolist(), images.reshape(5, 6), images[..., None], {"x": images}):
        assert_allclose(shares(predictor, form), expected)
    assert predictor.predict_one(images[1])["probabilities"][1] == pytest.approx(expected[1, 1])
    with pytest.raises(InputError, match=r"\(N, 2, 3\), not \(5, 3, 2\)"):
        predictor.predict(images.reshape(5, 3, 2))
    with pytest.raises(InputError, match="row 1"):
        predictor.predict(images * np.nan)


def test_array_models_match_frames_and_inputs_by_name():
    named = array_predictor(ArrayInput("x", (2,), ("x", "b")))
    for form in (pd.DataFrame({"b": [2], "x": [1]}), {"b": [2], "x": [1]}, [{"b": 2, "x": "1"}]):
        assert_allclose(shares(named, form), shares(named, [[1, 2]]))
    two = array_predictor(ArrayInput("a", (1,)), ArrayInput("b", (2,)))
    assert_allclose(shares(two, {"b": [[2, 3]], "a": [1]}), shares(two, [[[1]], [[2, 3]]]))
    assert two.predict_one({"a": 1, "b": [2, 3]}) == two.predict_one([[1], [2, 3]])


def test_unseen_labels_in_many_columns_make_few_notes():
    unseen = Counter({f"c{n}": n for n in range(1, 31)})
    *worst, rest = Tally(unseen=unseen, examples={name: ["x"] for name in unseen}).notes()
    assert worst == [f"unseen or rare labels: c{n} {n}, such as 'x'" for n in (30, 29, 28, 27)]
    assert rest.startswith("more unseen or rare labels: c26 26, ")
    assert rest.endswith("c15 15 and 14 more columns")
