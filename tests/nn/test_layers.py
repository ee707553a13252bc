"""Every layer, found by itself, against its declaration, Keras, ONNX and the fast engine."""

import numpy as np
import pytest
import torch

from seqdsl import SGD, Dense, Input, Predictor, Sequential
from seqdsl.activations import Function
from seqdsl.layers.base import Layer
from seqdsl.layers.convolution import Spatial
from seqdsl.nn.noise import Noisy
from seqdsl.spec.loading import read_spec
from seqdsl.utils import set_random_seed
from tests import oracle
from tests.drawing import close, draw_around, names, stir

LAYERS = list(Layer.kinds())
TARGETS = np.random.default_rng(0).normal(size=(100, 2)).astype("float32")


@pytest.fixture(params=range(3))
def seed(request):
    set_random_seed(request.param)
    return request.param


@pytest.fixture(params=LAYERS, ids=names(LAYERS))
def drawn(request, seed):
    model, layer, rows = draw_around(request.param, seed)
    model.compile(SGD(0.01), "mse")
    stir(model)
    return model, layer, rows


def test_the_module_gives_the_declared_shapes(drawn):
    model, _, rows = drawn
    network = model.to_torch()
    values = network.run([torch.from_numpy(rows)]).values
    assert [tuple(value.shape[1:]) for value in values] == network.shapes


def test_it_answers_and_learns_as_in_keras(drawn):
    model, layer, rows = drawn
    if not oracle.knows(model):
        pytest.skip("Keras has no such layer")
    model.fit(rows, TARGETS, epochs=0, verbose=0)  # Adapts a Normalization, which Keras would not.
    twin = oracle.twin_model(model)
    close(model.predict(rows), twin.predict(rows, verbose=0))
    if isinstance(layer.module, Noisy):  # Keras draws other noise.
        return
    ours = model.fit(rows, TARGETS, batch_size=5, shuffle=False, verbose=0)
    theirs = twin.fit(rows, TARGETS, batch_size=5, shuffle=False, verbose=0)
    close(model.get_weights(), twin.get_weights(), 1e-4)
    close(ours.history["loss"], theirs.history["loss"], 1e-4)


def test_the_exported_file_answers_as_torch(drawn, tmp_path):
    model, _, rows = drawn
    model.export(tmp_path / "model.onnx")
    close(Predictor(tmp_path / "model.onnx").predict(rows)["prediction"], model.predict(rows))


def test_the_cpu_engine_learns_as_the_eager_one(drawn):
    model, layer, rows = drawn
    eager = read_spec(str(model)).finish()
    eager.seeds = model.seeds
    eager.set_weights(model.get_weights())
    model.fit(rows, TARGETS, batch_size=7, epochs=2, verbose=0, device="cpu")
    eager.fit(rows, TARGETS, batch_size=7, epochs=2, verbose=0, device="cpu", engine="eager")
    close(model.get_weights(), eager.get_weights(), 1e-4)
    if not any(kind.__name__ in repr(layer) for kind in Spatial.kinds()):
        assert model.learner().about["engine"] == "onnxruntime"


@pytest.mark.parametrize("function", list(Function))
def test_an_activation_answers_learns_and_exports_as_in_keras(function, tmp_path):
    set_random_seed(0)
    rows = np.random.default_rng(1).normal(size=(100, 3)).astype("float32")
    rows *= 1 if function == "exponential" else 4
    model = Sequential([Input(3), Dense(4, function), Dense(2)])
    model.compile(SGD(0.001), "mse")
    twin = oracle.twin_model(model)
    for each in (model, twin):
        each.fit(rows, TARGETS, batch_size=5, shuffle=False, verbose=0)
    close(model.get_weights(), twin.get_weights())
    model.export(tmp_path / "model.onnx")
    close(
        Predictor(tmp_path / "model.onnx").predict(rows)["prediction"],
        twin.predict(rows, verbose=0),
    )


@pytest.mark.parametrize(("layer", "spread"), [("Dropout(0.2)", 0.5), ("GaussianNoise(0.3)", 0.3)])
def test_noise_keeps_the_mean_and_has_the_stated_spread(layer, spread):
    model = read_spec(f"model = Sequential([Input(1), {layer}, Dense(1)])").finish()
    model.compile(SGD(0.0), "mse", metrics=[])
    model.set_weights([[[1]], [0]])
    ones = np.ones(100_000)
    assert model.fit(ones, ones, 1000, verbose=0).history["loss"] == [
        pytest.approx(spread**2, rel=0.03)
    ]
    assert model.evaluate(ones, ones, verbose=0) == 0
    noisy = model.to_torch().train()(torch.ones(100_000, 1))
    assert (noisy.mean().item(), noisy.std().item()) == pytest.approx((1, spread), rel=0.03)
