"""What Keras cannot judge: blocks against plain layers, and number treatments against formulas."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
import torch

from seqdsl import *
from seqdsl.nn import number_embeddings
from seqdsl.runtime.schema import NumberEmbedding
from tests.drawing import close

DRAWS = np.random.default_rng(0)
X, Y = DRAWS.normal(size=(100, 3)), DRAWS.integers(2, size=100)


def chain(strength=1):
    penalty = L1L2(0.01 * strength, 0.02 * strength)
    return [Dense(4, "tanh", kernel_regularizer=penalty), Dense(1, "sigmoid")]


@pytest.mark.parametrize("engine", ["auto", "eager"])
@pytest.mark.parametrize(("factors", "own"), [([1], [1, 1, 1]), ([0.2, 3], [0.2, 3, 0.2])])
def test_an_ensembles_members_train_as_they_would_alone(engine, factors, own):
    ensemble = Sequential([Input(3), Ensemble(chain(), members=3, penalties=factors)])
    members = [Sequential([Input(3), *chain(strength)]) for strength in own]
    for number, member in enumerate(members):
        member.set_weights([stacked[number] for stacked in ensemble.get_weights()])
    assert not np.allclose(members[0].predict(X), members[1].predict(X))
    for model in (ensemble, *members):
        model.compile(SGD(0.3 if model is ensemble else 0.1), "bce")  # Its loss is their mean.
        model.fit(X, Y, 5, shuffle=False, verbose=0, engine=engine)
    close(ensemble.predict(X), np.mean([member.predict(X) for member in members], 0))


def test_noise_factors_scale_each_members_noise():
    noisy = Ensemble([GaussianNoise(0.5), Dense(1)], members=2, noise=[0, 3])
    model, zeros = Sequential([Input(1), noisy]), np.zeros(50_000)
    model.compile(SGD(0.0), "mse", metrics=[])
    for kernels, spread in (([1, 0], 0), ([0, 1], 0.5 * 3 / 2)):
        model.set_weights([np.reshape(kernels, (2, 1, 1)), np.zeros((2, 1))])
        (loss,) = model.fit(zeros, zeros, 1000, verbose=0).history["loss"]
        outside = model.to_torch().train()(torch.zeros(50_000, 1)).std().item()
        assert (loss**0.5, outside) == pytest.approx((spread, spread), rel=0.03)


@pytest.mark.parametrize("factors", [{"noise": []}, {"penalties": [1, 2, 3]}])
def test_every_factor_needs_a_member(factors):
    with pytest.raises(SeqdslError, match="factors for 2 members"):
        Ensemble([Dense(1)], members=2, **factors)


def test_a_negative_factor_is_blamed_as_an_item():
    with pytest.raises(SeqdslError, match="change that item of noise to a number, 0 or more"):
        Ensemble([Dense(1)], noise=[-1, 1])


def test_row_mixing_moves_whole_rows_toward_their_neighbours():
    module = Sequential([Input(3), RowMixing(0.2)]).to_torch()
    rows = torch.from_numpy(np.random.default_rng(0).normal(size=(20_000, 3)))
    parts = ((module.train()(rows) - rows) / (rows.roll(1, 0) - rows)).numpy()
    close(parts, parts[:, [0, 0, 0]])
    assert parts.min() >= 0
    assert np.mean(parts**2) ** 0.5 == pytest.approx(0.2, rel=0.03)
    assert module.eval()(rows).equal(rows)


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


def test_a_columns_factor_scales_all_that_it_becomes_and_nothing_else(tmp_path):
    draws = np.random.default_rng(0)
    columns = {
        "few": draws.choice([*"abc"], 300),
        "x": draws.normal(size=300),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(draws.integers(900, size=300), "D"),
        "many": draws.choice([*"pqrst"], 300),
        "z": draws.normal(size=300),
    }
    frame = pd.DataFrame(columns).assign(y=columns["x"])
    treated = {"numbers": Number(embedding=[PiecewiseLinear(4), Periodic(2, dimensions=3)])}
    table = Table(frame, "y", columns={"many": Category(2)}, weigh_columns=True, **treated)
    model = Sequential([Dense(1)])
    model.compile(Adam(0.01), "mse")
    model.fit(table, epochs=2, verbose=0, device="cpu")
    assert model.learner().about["engine"] == "onnxruntime"
    *others, changes = model.get_weights()
    assert changes.all()
    model.save(tmp_path)
    close(load_model(tmp_path).predict(frame), model.predict(frame), 0)
    for kept, name in enumerate(["x", "day", "z", "few", "many"]):
        model.set_weights([*others, np.where(np.arange(5)[:, None] == kept, 0, -1 / 3)])
        answers = model.predict(frame)
        assert answers.std() > 0
        close(model.predict(frame.iloc[[0] * 300].assign(**{name: frame[name].values})), answers)


def test_no_bin_lies_between_two_roundings_of_one_number():
    declared, tied = NumberEmbedding("piecewise", 8, 1), np.float32(-0.01)
    twins = [tied - np.float32(5e-7), tied, tied + np.float32(5e-7)]
    numbers = torch.tensor([*twins * 30, 1.0, 2.5])[:, None]
    embedding = number_embeddings.PiecewiseLinear(declared, [0])
    embedding.adapt(numbers)
    ramps = embedding.prepare(numbers).numpy()[:, 0, :3]
    close(ramps[[0, 1, 2, -2, -1]], np.array([[0, 0, 0]] * 3 + [[1, 0, 0], [1, 1, 0]]), 1e-5)


def test_a_tied_number_scores_alike_wherever_it_stands_in_a_batch():
    draws = np.random.default_rng(0)
    frame = pd.DataFrame(draws.poisson([1, 2, 3, 5, 8, 13, 21], (3000, 7))).add_prefix("x")
    table = Table(
        frame.assign(y=draws.normal(size=3000)),
        "y",
        numbers=Number("quantile", clip=2.5, embedding=PiecewiseLinear(64)),
    )
    model = Sequential([Dense(1)])
    model.compile(Adam(0.02), "mse")
    model.fit(table, epochs=2, verbose=0)
    close(model.predict(frame)[1:], model.predict(frame[1:]), 1e-4)
