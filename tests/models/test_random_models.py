"""Random graphs of layers: their text, the eager engine, the CPU engine and the file all agree."""

import random

import numpy as np
import pytest

from seqdsl import SGD, Predictor
from seqdsl.spec.loading import read_spec
from seqdsl.utils import set_random_seed
from tests import oracle
from tests.drawing import close, draw_model, stir


@pytest.mark.parametrize("seed", range(40))
def test_all_forms_of_a_model_agree(seed, tmp_path):
    set_random_seed(seed)
    model = draw_model(random.Random(seed))
    stir(model)
    draws = np.random.default_rng(seed)
    rows = draws.normal(size=(60, *model.inputs[0].shape)).astype("float32")
    if oracle.knows(model):
        close(model.predict(rows), oracle.twin_model(model).predict(rows, verbose=0), 1e-4)

    model.compile(SGD(0.002, momentum=0.5, clipnorm=1), "mse")
    eager = read_spec(str(model)).finish()
    assert eager == model
    eager.seeds = model.seeds
    eager.set_weights(model.get_weights())
    targets = [draws.normal(size=(60, 2)) for _ in model.outputs]
    model.fit(rows, targets, 8, 3, verbose=0, device="cpu")
    eager.fit(rows, targets, 8, 3, verbose=0, device="cpu", engine="eager")
    close(model.get_weights(), eager.get_weights(), 1e-4)

    model.export(tmp_path / "model.onnx")
    answers = list(Predictor(tmp_path / "model.onnx").predict(rows).values())
    close(answers if len(answers) > 1 else answers[0], model.predict(rows), 1e-4)
