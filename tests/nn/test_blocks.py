"""What Keras cannot judge: blocks against plain layers, and number treatments against formulas."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from seqdsl import *
from tests.drawing import close

DRAWS = np.random.default_rng(0)
X, Y = DRAWS.normal(size=(100, 3)), DRAWS.integers(2, size=100)


def chain():
    return [Dense(4, "tanh", kernel_regularizer=L1(0.01)), Dense(1, "sigmoid")]


@pytest.mark.parametrize("engine", ["auto", "eager"])
def test_an_ensembles_members_train_as_they_would_alone(engine):
    ensemble = Sequential([Input(3), Ensemble(chain(), members=3)])
    members = [Sequential([Input(3), *chain()]) for _ in range(3)]
    for number, member in enumerate(members):
        member.set_weights([stacked[number] for stacked in ensemble.get_weights()])
    assert not np.allclose(members[0].predict(X), members[1].predict(X))
    for model in (ensemble, *members):
        model.compile(SGD(0.3 if model is ensemble else 0.1), "bce")  # Its loss is their mean.
        model.fit(X, Y, 5, shuffle=False, verbose=0, engine=engine)
    close(ensemble.predict(X), np.mean([member.predict(X) for member in members], 0))


def test_residual_and_gated_blocks_are_their_formulas():
    model = Sequential([Input(3), Residual([Gated(3, gate="sigmoid")])])
    kernel, bias, gate_kernel, gate_bias = weights = [
        DRAWS.normal(size=w.shape) for w in model.get_weights()
    ]
    model.set_weights(weights)
    close(model.predict(X), X + (X @ kernel + bias) / (1 + np.exp(-X @ gate_kernel - gate_bias)))


def test_repeat_gives_each_copy_its_own_weights():
    model = Sequential([Input(3), Repeat([Dense(3), ReLU()], 2), Repeat(Dense(9), 0)])
    assert model == Sequential([Input(3), Dense(3), ReLU(), Dense(3), ReLU()])


def scaled(treatment, values, new):
    model = Sequential([Dense(1, kernel_initializer="ones")])
    model.compile("sgd", "mse")
    table = Table(
        pd.DataFrame({"x": values, "y": values}),
        "y",
        numbers=treatment,
        columns={"y": Number("none")},
    )
    model.fit(table, epochs=0, verbose=0)
    return model.predict({"x": new})[:, 0]


def test_quantile_scaling_gives_normal_scores_and_soft_clipping_its_formula():
    values, shares = DRAWS.lognormal(size=20_000) * 1e6, np.array([0.02, 0.3, 0.5, 0.9])
    expected = [*map(NormalDist().inv_cdf, shares), 0, NormalDist().inv_cdf(1 - 0.5 / 20_000)]
    close(
        scaled(Number("quantile"), values, [*np.quantile(values, shares), None, 1e300]),
        np.array(expected),
        0.01,
    )
    plain = scaled(Number("robust"), values, values)
    close(scaled(Number("robust", clip=3), values, values), plain / np.sqrt(1 + (plain / 3) ** 2))


@pytest.mark.parametrize("embedding", [PiecewiseLinear(48), Periodic(32, 1.0)], ids=repr)
def test_an_embedding_lets_one_linear_layer_learn_a_wave(embedding, tmp_path):
    x = DRAWS.uniform(0, 20, 2000)
    frame = pd.DataFrame({"x": x, "flag": np.arange(2000) % 2, "y": np.sin(x)})

    def fitted(epochs, engine):
        utils.set_random_seed(0)
        model = Sequential([Dense(1)])
        model.compile(Adam(0.02), "mse")
        model.fit(
            Table(frame, "y", numbers=Number(embedding=embedding)),
            epochs=epochs,
            verbose=0,
            engine=engine,
            device="cpu",
        )
        return model

    close(fitted(1, "auto").get_weights(), fitted(1, "eager").get_weights(), 1e-3)
    model = fitted(20, "auto")
    model.save(tmp_path)
    assert (model.learner().about["engine"], Predictor(tmp_path).schema.width) == (
        "onnxruntime",
        10,
    )
    assert np.std(Predictor(tmp_path).predict(frame)["prediction"] - frame["y"]) < 0.15
    close(load_model(tmp_path).predict(frame), model.predict(frame), 0)
