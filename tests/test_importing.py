import random
import zipfile

import h5py
import keras
import numpy as np
import pytest
from keras import layers

from seqdsl import Predictor, load_model, load_spec
from tests import oracle
from tests.drawing import close, draw_model, stir
from tests.processes import imported_by

X = np.random.default_rng(0).normal(size=(20, 4)).astype("float32")


@pytest.fixture
def imported(cli, tmp_path):
    def run(model, status=0):
        model.save(tmp_path / "model.keras")
        result = cli("import", tmp_path / "model.keras", "--out", tmp_path / "run", status=status)
        return result.stderr if status else load_model(tmp_path / "run")

    return run


@pytest.mark.parametrize("seed", range(25))
def test_a_random_model_comes_back_from_keras(seed, imported):
    model = draw_model(random.Random(seed), among=oracle.WORDS)
    stir(model)
    rows = np.random.default_rng(seed).normal(size=(5, *model.inputs[0].shape))
    close(imported(oracle.twin_model(model)).predict(rows), model.predict(rows))


def test_nested_and_shared_parts_come_over_with_their_compile(imported, tmp_path):
    entry, inner_entry = keras.Input((4,)), keras.Input((4,))
    scaling = layers.Normalization()
    scaling.adapt(X * 3 + 1)
    shared = layers.Dense(4, layers.LeakyReLU(0.1), kernel_regularizer="l2", name="shared")
    block = keras.Model(inner_entry, layers.Dense(4, "tanh")(inner_entry))
    x = shared(shared(scaling(entry))) + entry
    x = keras.Sequential([layers.BatchNormalization(), layers.Dropout(0.1), layers.PReLU()])(x)
    model = keras.Model(
        entry, [layers.Dense(1, "sigmoid")(layers.Add()([block(x), x])), block(entry)]
    )
    schedule = keras.optimizers.schedules.CosineDecay(0.1, 5)
    model.compile(
        keras.optimizers.Adam(schedule),
        ["binary_crossentropy", keras.losses.Huber(2.0)],
        metrics=[["accuracy", keras.metrics.AUC(name="auc")], ["mae"]],
    )
    model.fit(X, [X[:, :1] > 0, X], verbose=0)
    ours = imported(model)
    close(ours.predict(X), model.predict(X, verbose=0))
    assert ours == load_spec(tmp_path / "run/spec.seq")
    assert "optimizer=Adam(CosineDecay(0.1, 5))" in str(ours)
    assert 'loss=["binary_crossentropy", Huber(2.0)]' in str(ours)


def test_an_imported_classifier_scores_and_trains_on_without_keras(cli, tmp_path):
    model = keras.Sequential(
        [keras.Input((4,)), layers.Dense(5, "relu"), layers.Dense(3, "softmax")]
    )
    model.compile("adadelta", keras.losses.sparse_categorical_crossentropy)
    model.save(tmp_path / "m.keras")
    run = tmp_path / "run"
    assert "keras" not in imported_by("import", tmp_path / "m.keras", "--out", run)
    close(Predictor(run).predict(X)["probabilities"], model.predict(X, verbose=0))
    np.savez(run / "rows.npz", x_train=X, y_train=np.arange(20) % 3)
    (run / "more.seq").write_text((run / "spec.seq").read_text() + 'model.fit(Arrays("rows.npz"))')
    cli("train", run / "more.seq", "--init", run, "--out", tmp_path / "more")
    moved = load_model(tmp_path / "more").get_weights()[0] - model.get_weights()[0]
    assert 0 < np.abs(moved).max() < 0.01


def test_everything_that_we_lack_is_named(imported, tmp_path):
    model = keras.Sequential(
        [
            keras.Input((3, 4)),
            layers.LSTM(2, name="memory"),
            layers.Lambda(lambda x: x + 1, (2,)),
            layers.Dense(1, kernel_constraint="non_neg"),
        ]
    )
    message = imported(model, status=2)
    assert "does not have Keras's layer 'LSTM' (the layer 'memory')" in message
    assert "'Lambda'" in message
    assert "Dense has no argument 'kernel_constraint'" in message
    assert not (tmp_path / "run").exists()


def test_weights_that_point_into_another_file_are_refused(cli, tmp_path):
    keras.Sequential([keras.Input((1,)), layers.Dense(1, use_bias=False)]).save(
        tmp_path / "a.keras"
    )
    (tmp_path / "private").write_bytes(b"1234")
    with h5py.File(tmp_path / "w.h5", "w") as file:
        outside = [(str(tmp_path / "private"), 0, 4)]
        file.create_dataset("layers/dense/vars/0", (1, 1), "f4", external=outside)
    with zipfile.ZipFile(tmp_path / "b.keras", "w") as archive:
        archive.writestr("config.json", zipfile.ZipFile(tmp_path / "a.keras").read("config.json"))
        archive.write(tmp_path / "w.h5", "model.weights.h5")
    for name in ("b.keras", "w.h5"):
        assert "not a whole Keras 3 model" in cli("import", tmp_path / name, status=2).stderr
