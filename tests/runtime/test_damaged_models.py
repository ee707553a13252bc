"""A model or run that is not as seqdsl wrote it gets a message."""

import json
import shutil

import numpy as np
import onnx
import pytest
import safetensors.numpy
from onnx.external_data_helper import convert_model_to_external_data

from seqdsl import Predictor, Sequential, load_model
from seqdsl.errors import InputError, SeqdslError
from seqdsl.layers import Dense, Embedding, Flatten, Input
from tests.processes import PENGUINS

TAMPERINGS = {
    "a renamed column": lambda schema: schema["numbers"][0].update(name="other"),
    "a lost column": lambda schema: schema["numbers"].pop(),
    "a bound as text": lambda schema: schema["numbers"][0].update(low="0"),
    "labels as a number": lambda schema: schema["categories"][0].update(labels=3),
    "a slot out of range": lambda schema: schema["categories"][0].update(spellings=[["a", 99]]),
    "a lost class": lambda schema: schema["targets"][0]["classes"].pop(),
    "no target": lambda schema: schema.update(targets=[]),
    "a null layout": lambda schema: schema.update(layout=None),
}


@pytest.fixture
def run(penguins_run, tmp_path):
    return shutil.copytree(penguins_run, tmp_path / "run")


def edit_model(run, change):
    model = onnx.load(run / "model.onnx")
    change(metadata := json.loads(model.metadata_props[0].value))
    model.metadata_props[0].value = json.dumps(metadata)
    onnx.save(model, run / "model.onnx")


def edit_weights(run, change):
    path = run / "weights.safetensors"
    with safetensors.safe_open(path, "np") as file:
        record = json.loads(file.metadata()["seqdsl"])
    change(record, tensors := safetensors.numpy.load(path.read_bytes()))
    safetensors.numpy.save_file(tensors, path, {"seqdsl": json.dumps(record)})


@pytest.mark.parametrize(
    "change",
    [
        *TAMPERINGS.values(),
        lambda metadata: metadata.update(metrics=[1]),
        lambda metadata: metadata["metrics"]["train"].update(accuracy="high"),
        lambda metadata: metadata["metrics"]["test"].update(confusion=[[1]]),
    ],
)
def test_tampered_metadata(change, run, cli):
    edit_model(run, change)
    for command in (["inspect", run], ["predict", run, PENGUINS]):
        assert "the metadata of" in cli(*command, status=2).stderr


@pytest.mark.parametrize("name", list(TAMPERINGS)[1:])
def test_a_run_with_a_tampered_schema(name, run):
    edit_weights(run, lambda record, tensors: TAMPERINGS[name](record["schema"]))
    with pytest.raises(SeqdslError):
        load_model(run)


@pytest.mark.parametrize(
    "change",
    [
        lambda record, tensors: tensors.pop("weight/0"),
        lambda record, tensors: tensors.update({"weight/0": np.zeros(1, np.float32)}),
        lambda record, tensors: tensors.update({"memory/0/0": np.zeros(1, np.float32)}),
        lambda record, tensors: record.update(seeds=[-1, 0]),
        lambda record, tensors: record.update(steps="many"),
        lambda record, tensors: record.update(metrics=7),
        lambda record, tensors: record.update(spec="__import__('os').abort()"),
        lambda record, tensors: record.clear(),
    ],
)
def test_a_tampered_run(change, run, cli):
    edit_weights(run, change)
    assert cli("export", run, "-o", run / "a.onnx", status=2).stderr.startswith("error: ")


def test_newer_files(run):
    edit_model(run, lambda metadata: metadata.update(format=99))
    edit_weights(run, lambda record, tensors: record.update(format=99))
    for load in (Predictor, load_model):
        with pytest.raises(SeqdslError, match="upgrade seqdsl"):
            load(run)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
@pytest.mark.parametrize(
    ("name", "load"), [("model.onnx", Predictor), ("weights.safetensors", load_model)]
)
def test_truncated_files(name, load, share, run):
    content = (run / name).read_bytes()
    (run / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(SeqdslError, match=name):
        load(run)


def test_foreign_files(run):
    model = onnx.load(run / "model.onnx")
    del model.metadata_props[:]
    onnx.save(model, run / "model.onnx")
    safetensors.numpy.save_file({"w": np.zeros(1)}, run / "weights.safetensors")
    for load in (Predictor, load_model):
        with pytest.raises(SeqdslError, match=r"not writ"):
            load(run)


def test_a_file_that_the_model_points_to_is_not_read(run, monkeypatch):
    monkeypatch.chdir(run)
    model = onnx.load("model.onnx")
    convert_model_to_external_data(model, location="outside.bin", size_threshold=200)
    onnx.save(model, "model.onnx")
    assert (run / "outside.bin").stat().st_size
    with pytest.raises(SeqdslError, match="not a whole ONNX file"):
        Predictor("model.onnx")


@pytest.mark.parametrize("index", [5, -1, 1e30])
def test_an_index_outside_an_embedding(index, tmp_path, capfd):
    model = Sequential([Input((2,)), Embedding(5, 2), Flatten(), Dense(1)])
    model.compile("adam", "mse")
    model.export(tmp_path / "model.onnx")
    predictor, x = Predictor(tmp_path), np.ones((9000, 2))
    x[8123, 1] = index
    with pytest.raises(InputError, match=r"row 8124: .* Embedding's 0 to 4") as caught:
        predictor.predict(x)
    assert (caught.value.column, caught.value.row) == ("x", 8124)
    with pytest.raises(InputError, match="Embedding"):
        predictor.predict_one([0, index])
    assert "onnxruntime" not in capfd.readouterr().err
