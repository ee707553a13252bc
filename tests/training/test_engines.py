"""What the common tests of layers and optimizers leave open: size, threads and interruption."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
import torch

from seqdsl import *
from seqdsl.runtime.sessions import onnxruntime
from seqdsl.training.engines import eager as eager_engine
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


def large(*between):
    wide = Dense(600, "tanh", kernel_regularizer=L2(1e-3), activity_regularizer=L2(1e-4))
    return lambda: [wide.replace(), *(layer.replace() for layer in between), Dense(8, "tanh")]


@pytest.mark.parametrize("batch", [33, 128], ids=["one lane", "two lanes"])
@pytest.mark.parametrize(
    ("layers", "optimizer"),
    [
        (large(), Adam(epsilon=1e-3, clipnorm=0.1)),
        (large(Dropout(0.3)), AdamW(CosineDecay(0, 30, warmup_target=0.003, warmup_steps=5), 0.5)),
        (large(BatchNormalization()), Adam(beta_1=0.5, beta_2=0.9, epsilon=1e-4)),
    ],
    ids=["clipped", "decayed", "normalised"],
)
def test_large_layers_learn_by_the_fused_kernel_as_eagerly(layers, optimizer, batch, monkeypatch):
    x, kernel, calls = DRAWS.normal(size=(batch * 10 + 7, 50)), torch._fused_adamw_, []
    monkeypatch.setattr(torch, "_fused_adamw_", lambda *a, **k: calls.append(kernel(*a, **k)))
    monkeypatch.setattr(eager_engine, "threads_for", lambda work: 2)
    ours, eager = (
        fitted(
            layers, x, x[:, 0], batch, 3, optimizer=optimizer, sample_weight=x[:, 1] ** 2, engine=e
        )
        for e in ("auto", "eager")
    )
    assert (engine_of(ours), len(calls)) == ("onnxruntime", 33)
    close(ours.get_weights(), eager.get_weights())
    close(ours.history.history["loss"], eager.history.history["loss"])


@pytest.mark.parametrize("in_second_lane", [False, True])
def test_a_failure_in_one_lane_stops_the_other(in_second_lane, monkeypatch):
    run = onnxruntime.InferenceSession.run_with_iobinding

    def failing(session, binding):
        if (threading.current_thread() is not threading.main_thread()) == in_second_lane:
            raise MemoryError
        run(session, binding)

    monkeypatch.setattr(onnxruntime.InferenceSession, "run_with_iobinding", failing)
    monkeypatch.setattr(eager_engine, "threads_for", lambda work: 2)
    with pytest.raises(MemoryError):
        fitted(large(), np.ones((512, 50)), np.ones(512), 128)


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
