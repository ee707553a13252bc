"""Each kind of target, and weights for rows and classes, from a table to the exported file."""

import json

import numpy as np
import pandas as pd
import pytest

from seqdsl import *
from seqdsl.errors import DeclarationError
from tests.drawing import close
from tests.processes import PENGUINS, SPECS

DRAWS = np.random.default_rng(0)
A, B = DRAWS.normal(size=(2, 400))
FRAME = pd.DataFrame({"a": A, "b": B}).assign(
    tall=np.where(A > 0, "yes", "no"),
    wide=B > 0,
    price=5e6 + 1e5 * A,
    share=0.001 * B,
    count=DRAWS.poisson(np.exp(1 + A / 2)),
)


def trained(targets, model, *compiling, **fit):
    model.compile(Adam(0.03), *compiling)
    model.fit(Table(FRAME[["a", "b", *targets]], targets), epochs=20, verbose=0, **fit)
    return model


def answers(model, folder):
    model.save(folder)
    return Predictor(folder).predict(FRAME)


def test_several_labels_a_row(tmp_path):
    found = answers(trained(["tall", "wide"], Sequential([Dense(2, "sigmoid")]), "bce"), tmp_path)
    assert (found["prediction_tall"] == FRAME["tall"]).mean() > 0.97
    assert (found["prediction_wide"] == FRAME["wide"]).mean() > 0.97


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
def test_targets_of_very_different_sizes_are_both_learnt(loss, tmp_path):
    found = answers(trained(["price", "share"], Sequential([Dense(2)]), loss), tmp_path)
    for name in ("price", "share"):
        assert (found[f"prediction_{name}"] - FRAME[name]).std() < 0.1 * FRAME[name].std()


def test_heads_find_their_targets_by_name(tmp_path):
    rows = Input()
    heads = [Dense(1, "exponential", name="count")(rows), Dense(2, name="tall")(rows)]
    losses = {"tall": CategoricalCrossentropy(from_logits=True), "count": "poisson"}
    found = answers(trained(["tall", "count"], Model(rows, heads), losses), tmp_path)
    assert (found["prediction_tall"] == FRAME["tall"]).mean() > 0.97
    assert np.abs(np.log(found["prediction_count"]) - (1 + A / 2)).mean() < 0.15


def test_hubers_delta_is_in_the_targets_units():
    model = trained(["price"], Sequential([Dense(1)]), Huber(500))
    errors = np.abs(model.predict(FRAME)[:, 0] - FRAME["price"])
    expected = np.where(errors < 500, errors**2 / 2, 500 * (errors - 250)).mean()
    assert model.evaluate(FRAME) == pytest.approx(expected, rel=0.01)


def test_weights_from_a_column_an_array_or_classes_are_the_same():
    frame = FRAME[["a", "tall"]].assign(tall=np.where(A > 1, "yes", "no"))
    counts = frame["tall"].map(frame["tall"].value_counts())
    weights = (len(frame) / 2 / counts).to_numpy()

    def fitted(table, **fit):
        utils.set_random_seed(0)
        model = Sequential([Dense(1, "sigmoid")])
        model.compile("sgd", "bce")
        model.fit(Table(table, "tall"), verbose=0, **fit)
        return model.get_weights()

    balanced = fitted(frame, class_weight="balanced")
    close(fitted(frame.assign(w=weights), sample_weight="w"), balanced)
    close(fitted(frame, sample_weight=weights), balanced)
    close(fitted(frame, class_weight=dict(zip(frame["tall"], weights, strict=True))), balanced)
    assert not np.allclose(fitted(frame)[1], balanced[1], atol=1e-3)
    with pytest.raises(InputError, match="row 1, column 'w'"):
        fitted(frame.assign(w=-weights), sample_weight="w")
    with pytest.raises(DeclarationError, match="'maybe' is not a class"):
        fitted(frame, class_weight={"maybe": 2})


def test_fine_tuning_keeps_the_old_preprocessing_and_classes(cli, penguins_run, tmp_path):
    birds = pd.read_csv(PENGUINS).query("species != 'Gentoo'")
    birds[birds.columns[::-1]].to_csv(tmp_path / "new.csv", index=False)
    spec = (SPECS / "penguins.seq").read_text().replace("epochs=30", "epochs=1")
    (tmp_path / "more.seq").write_text(spec.replace('"relu"', '"relu", trainable=False'))
    more = ("train", tmp_path / "more.seq", "--data", tmp_path / "new.csv", "--init", penguins_run)
    printed = json.loads(cli(*more, "--out", tmp_path / "run", "--json").stdout)
    assert printed["metrics"]["test"]["accuracy"] > 0.95
    assert Predictor(tmp_path / "run").schema == Predictor(penguins_run).schema
    old, new = (load_model(run).get_weights() for run in (penguins_run, tmp_path / "run"))
    assert [np.array_equal(*pair) for pair in zip(old, new, strict=True)] == [
        True,
        True,
        False,
        False,
    ]
    (tmp_path / "more.seq").write_text(spec.replace("16", "17"))
    assert "other layers" in cli(*more, status=2).stderr


@pytest.mark.parametrize(
    ("spec", "data", "least"),
    [
        ("mnist_cnn", "mnist.npz", {"accuracy": 0.99}),
        ("california_resnet", "california-housing.csv", {"r2": 0.78}),
        ("energy", "ENB2012_data.xlsx", {"r2_Y1": 0.99, "r2_Y2": 0.98}),
    ],
)
def test_a_larger_spec_reaches_its_result(spec, data, least, cli, shared_data, tmp_path):
    printed = cli(
        "train", SPECS / f"{spec}.seq", "--data", shared_data / data, "--out", tmp_path, "--json"
    )
    reached = json.loads(printed.stdout)["metrics"]["test"]
    assert all(reached[name] >= figure for name, figure in least.items()), reached


def test_fine_tuning_splits_as_the_first_run_did(cli, tmp_path):
    cli("train", SPECS / "iris.seq", "--seed", 3, "--out", tmp_path / "a")
    printed = cli(
        "train", SPECS / "iris.seq", "--init", tmp_path / "a", "--out", tmp_path / "b", "--json"
    )
    assert json.loads(printed.stdout)["seed"] == 3


def test_a_validation_table_is_weighted_by_the_same_column():
    table, model = Table(FRAME[["a", "price"]].assign(w=5.0), "price"), Sequential([Dense(1)])
    model.compile(SGD(0.0), "mse")
    logs = model.fit(table, sample_weight="w", validation_data=table, verbose=0).history
    assert logs["val_loss"] == pytest.approx(logs["loss"])


def test_a_tables_embeddings_are_frozen_with_the_first_layer():
    table = Table(
        PENGUINS, "year", columns={"island": Category(2)}, numbers=Number(embedding=Periodic())
    )
    model = Sequential([Dense(3, trainable=False), Dense(1)])
    model.compile("adam", "mse")
    model.fit(table, epochs=0, verbose=0)
    before = model.get_weights()
    model.fit(table, verbose=0)
    moved = [not np.array_equal(*pair) for pair in zip(before, model.get_weights(), strict=True)]
    assert moved == [False, False, True, True, False, False, False, False]


def test_an_embedding_layer_on_a_table_is_refused():
    model = Sequential([Embedding(9, 2), Flatten(), Dense(1)])
    model.compile("adam", "mse")
    with pytest.raises(DeclarationError, match="Category"):
        model.fit(Table(FRAME, "price"))
