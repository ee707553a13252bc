"""What the common tests of layers and optimizers leave open: size, threads and interruption."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
import torch

from seqdsl import *
from seqdsl.training.engines import lazy_tables
from seqdsl.utils import set_random_seed
from seqdsl_onnx.operators import RULES
from tests.drawing import close

DRAWS = np.random.default_rng(0)


def fitted(layers, *data, optimizer="adam", **fit):
    set_random_seed(0)
    model = Sequential([*layers(), Dense(1)])
    model.compile(optimizer, "mse")
    model.fit(*data, verbose=0, device="cpu", **fit)
    return model


def engine_of(model):
    return model.learner().about["engine"]


def test_a_large_threaded_embedding_with_repeated_indices_learns_as_eagerly():
    x, y = DRAWS.integers(50, size=(4096 * 5, 8)) * 400, DRAWS.normal(size=4096 * 5)
    ours, eager = (
        fitted(
            lambda: [Embedding(20_000, 16), Flatten()],
            *(x, y, 4096, 4),
            optimizer=SGD(0.1, momentum=0.9),
            engine=engine,
        )
        for engine in ("auto", "eager")
    )
    assert engine_of(ours) == "onnxruntime"
    close(ours.get_weights(), eager.get_weights())


def test_lazy_embeddings_take_the_steps_of_dense_ones_where_the_rule_has_no_memory(monkeypatch):
    labels = np.tile(np.arange(5000), 6)
    frame = pd.DataFrame({"shop": [f"s{n}" for n in labels], "y": np.sin(labels)})
    narrowed = []
    narrow = lazy_tables.LazyTables.narrow

    def spy(*arguments):
        state, chunk = narrow(*arguments)
        narrowed.append(max(map(len, state)))
        return state, chunk

    def weights(optimizer, **fit):
        model = fitted(list, Table(frame, "y"), batch_size=70, optimizer=optimizer, **fit)
        return model.get_weights()

    monkeypatch.setattr(lazy_tables.LazyTables, "narrow", spy)
    lazy = weights(SGD(0.1))
    assert set(narrowed) == {16 * 70}
    close(weights(Adam()), weights(Adam(), engine="eager"), 1e-4)
    monkeypatch.setattr(lazy_tables, "_FEWEST_LABELS", 10**6)
    close(lazy, weights(SGD(0.1)))


def test_an_operator_without_a_rule_sends_training_to_the_eager_engine(monkeypatch):
    monkeypatch.delitem(RULES, "tanh_backward")
    assert engine_of(fitted(lambda: [Dense(2, "tanh")], np.ones((4, 2)), np.ones(4))) == "eager"


def test_ctrl_c_is_heard_inside_an_epoch_and_keeps_the_progress():
    x = DRAWS.normal(size=(400_000, 4))
    model = Sequential([Input(4), Dense(200, "relu"), Dense(1)])
    model.compile("adam", "mse")
    learner, threads = model.learner(), torch.get_num_threads()

    def interrupt():
        while not learner.steps:
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)

    before = model.evaluate(x, x[:, 0], verbose=0)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, x[:, 0], batch_size=1, verbose=0)
    assert 0 < learner.steps < len(x)
    assert model.evaluate(x, x[:, 0], verbose=0) < before
    assert torch.get_num_threads() == threads
    assert np.float32(1e-40) * np.float32(1) > 0, "denormals are no longer flushed"
