"""A model's methods, used as Keras programs use them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch

from seqdsl import *
from seqdsl.errors import DeclarationError
from seqdsl.training.loop import DivergenceError
from seqdsl.utils import set_random_seed, to_categorical
from tests import oracle
from tests.drawing import close
from tests.processes import PENGUINS

DRAWS = np.random.default_rng(0)
X = DRAWS.normal(size=(120, 3))
Y = (X[:, 0] + X[:, 1] > 0).astype(int)


def classifier(*layers, optimizer="adam"):
    model = Sequential([*layers, Dense(4, "relu"), Dense(1, "sigmoid")])
    model.compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
    return model


def test_fit_evaluate_and_predict_return_what_keras_does():
    model = classifier(optimizer=Adam(0.05))
    history = model.fit(X, Y, nb_epoch=10, validation_data=(X, Y), verbose=0)
    assert list(history.history) == ["loss", "accuracy", "val_loss", "val_accuracy"]
    loss, accuracy = model.evaluate(X.tolist(), Y.tolist())
    assert (loss, accuracy) == (
        history.history["val_loss"][-1],
        history.history["val_accuracy"][-1],
    )
    assert accuracy == (model.predict_classes(X)[:, 0] == Y).mean() > 0.95
    assert (model.predict(X).shape, model.predict(X).dtype) == ((120, 1), "float32")
    assert model.metrics_names == ["loss", "accuracy"]


def test_predict_gives_logits_and_predict_proba_probabilities():
    model = Sequential([Input(shape=3), Dense(2)])
    model.compile("sgd", SparseCategoricalCrossentropy(from_logits=True))
    close(model.predict_proba(X), torch.tensor(model.predict(X)).softmax(1).numpy())


def test_a_dataframes_columns_are_matched_by_name(tmp_path):
    frame, model = pd.DataFrame(X, columns=["a", "b", "c"]), classifier()
    model.fit(frame, pd.Series(Y), verbose=0)
    shuffled = frame[["c", "a", "b"]].assign(other="text")
    close(model.predict(shuffled), model.predict(X))
    model.export(tmp_path / "m.onnx")
    close(
        Predictor(tmp_path / "m.onnx").predict(shuffled)["probabilities"][:, 1:], model.predict(X)
    )


def test_a_second_fit_and_a_saved_model_continue_as_one_fit_would(tmp_path):
    def trained(*stretches):
        set_random_seed(1)
        model = classifier(BatchNormalization(), Dropout(0.3), optimizer=Adam(CosineDecay(0.1, 20)))
        for epochs in stretches:
            if epochs is None:
                model.save(tmp_path / "model.keras")
                model = load_model(tmp_path / "model.keras")
            else:
                model.fit(Table(PENGUINS, "sex"), epochs=epochs, verbose=0, device="cpu")
        return model.get_weights()

    close(trained(1, 2), trained(3), 0)
    close(trained(1, None, 2), trained(3), 0)


def test_models_that_share_layers_share_their_weights():
    inputs = Input(3)
    code = Dense(2, name="code")(inputs)
    encoder, whole = Model(inputs, code), Model(inputs, Dense(3)(code))
    before = encoder.predict(X)
    whole.compile("adam", "mse")
    whole.fit(X, X, verbose=0)
    kernel, bias = whole.get_layer("code").get_weights()
    close(encoder.predict(X), X @ kernel + bias)
    assert not np.allclose(encoder.predict(X), before)


def test_frozen_layers_stay_as_they_are():
    base = Sequential([Input(3), Dense(4), BatchNormalization()])
    base.trainable = False
    model, before = classifier(base), base.get_weights()
    last = model.layers[-1].get_weights()
    model.fit(X, Y, verbose=0)
    close(base.get_weights(), before, 0)
    assert not np.allclose(model.layers[-1].get_weights()[0], last[0])


def test_several_inputs_and_heads_train_as_in_keras(tmp_path):
    left, right = Input(2, name="left"), Input(1, name="right")
    x = Dense(4, "tanh", activity_regularizer=L1(0.01))(concatenate([left, right]))
    model = Model([left, right], [Dense(2, "softmax", name="kind")(x), Dense(1, name="size")(x)])
    model.compile(
        "sgd",
        {"kind": "categorical_crossentropy", "size": "mse"},
        {"kind": 1.0, "size": 0.3},
        {"kind": ["accuracy"], "size": ["mae"]},
    )
    twin, x, y = oracle.twin_model(model), [X[:, :2], X[:, 2:]], [to_categorical(Y), X[:, :1]]
    named = {"kind": y[0], "size": y[1]}
    ours = model.fit({"right": x[1], "left": x[0]}, named, 6, shuffle=False, verbose=0).history
    theirs = twin.fit(x, y, 6, shuffle=False, verbose=0).history
    close(model.get_weights(), twin.get_weights())
    assert ours == {key: pytest.approx(values, rel=1e-4) for key, values in theirs.items()}
    model.export(tmp_path / "m.onnx")
    assert list(Predictor(tmp_path / "m.onnx").predict(x)) == [
        "prediction_kind",
        "probabilities_kind",
        "prediction_size",
    ]


def test_summary_needs_no_data_when_the_input_is_stated():
    lines = []
    Sequential([Dense(12, input_dim=8), Dense(1)]).summary(print_fn=lines.append)
    assert "121 parameters" in lines[0]
    assert "(None, 12)" in lines[0]


def test_to_torch_is_a_plain_module_and_a_copy():
    model = classifier(Input(3))
    module = pickle.loads(pickle.dumps(model.to_torch()))
    close(module(torch.tensor(X, dtype=torch.float32)).detach().numpy(), model.predict(X))
    torch.nn.init.zeros_(next(model.to_torch().parameters()))
    assert model.get_weights()[0].any()


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, Y[:5], "120 and 5 rows"),
        (X, Y + 1, "needs y from 0 to 1"),
        (X, to_categorical(Y), r"needs y of shape \(120, 1\)"),
        (np.where(X > 2.1, np.nan, X), Y, "missing or infinite value in row"),
        (pd.DataFrame({"a": ["x"] * 120}), Y, "Table"),
        (X, None, "need their targets"),
        (X[:, :2], Y, "expects rows 3 wide, but they are 2 wide"),
    ],
    ids=range(7),
)
def test_bad_arrays_are_refused(x, y, message):
    with pytest.raises(SeqdslError, match=message):
        classifier(Input(3)).fit(x, y)


def test_set_weights_takes_all_or_nothing():
    model = classifier(Input(3))
    before = model.get_weights()
    with pytest.raises(InputError, match="shape"):
        model.set_weights([w * 0 for w in before[:-1]] + [np.zeros(2)])
    close(model.get_weights(), before, 0)
    with pytest.raises(DeclarationError, match="no weights yet"):
        classifier().get_weights()


def test_a_loss_that_overflows_stops_the_fit_and_names_the_cause():
    model = Sequential([Dense(1)])
    model.compile("sgd", "mse")
    with pytest.raises(DivergenceError, match="the inputs reach"):
        model.fit(X * 1e4, X[:, 0], epochs=20, verbose=0)
    assert np.isfinite(model.get_weights()[0]).all()


def test_a_layers_output_is_that_of_its_first_model():
    model = Sequential([Input(3), Dense(2), Dense(1)])
    Sequential([model, Softmax()])
    assert Model(model.input, model.layers[0].output).predict(X).shape == (120, 2)


def test_the_import_paths_of_tensorflow_keras_lead_to_the_same_words():
    from seqdsl.keras import layers
    from seqdsl.keras.models import Sequential as Same

    assert (layers.Dense, Same) == (Dense, Sequential)
