"""Models and data for the GPU engine, shared by the tests on a card and those that stand in."""

import numpy as np
import pandas as pd

from seqdsl import *
from seqdsl.utils import set_random_seed

DRAWS = np.random.default_rng(0)
X = DRAWS.normal(size=(333, 8)).astype("float32")
FRAME = pd.DataFrame(X[:, :3], columns=list("abc")).assign(
    few=DRAWS.choice(list("xyz"), 333),
    many=[f"label {n % 40}" for n in range(333)],
    size=np.exp(X[:, 0]) * 100,
    kind=np.where(X[:, 1] > 0, "up", "down"),
)


def dense():
    model = Sequential([Dense(16), BatchNormalization(), ReLU(), Dense(1, "sigmoid")])
    model.layers[0].use_bias = False  # Its gradient is only rounding, which Adam would magnify.
    optimizer = AdamW(CosineDecay(0.01, 50), clipnorm=1)
    model.compile(optimizer, "binary_crossentropy", metrics=["accuracy", "auc", "precision"])
    return model, {"x": X, "y": X[:, 0] > 0, "class_weight": "balanced", "validation_split": 0.1}


def table():
    rows = Input()
    x = Dense(8, "gelu", kernel_regularizer=L2())(rows)
    model = Model(rows, [Dense(1, name="size")(x), Dense(2, "softmax", name="kind")(x)])
    model.compile(
        SGD(momentum=0.9), ["huber", "categorical_crossentropy"], metrics=[["r2"], ["f1"]]
    )
    data = Table(FRAME, ["size", "kind"], columns={"size": Number("log")}, weigh_columns=True)
    return model, {"x": data, "validation_split": 0.1, "callbacks": [ReduceLROnPlateau(patience=0)]}


def images():
    model = Sequential(
        [Reshape((4, 2, 1)), Conv2D(3, 2, padding="same"), MaxPooling2D(), Flatten(), Dense(2)]
    )
    model.compile(SGD(), SparseCategoricalCrossentropy(from_logits=True))
    return model, {"x": X, "y": X[:, 0] > 0}


def noisy():
    chain = [RowMixing(0.1), Dense(32, "relu", kernel_regularizer=L1(1e-4)), Dropout(0.2)]
    members = Ensemble([*chain, Dense(1, "sigmoid")], 2, penalties=[0.1, 1], noise=[0, 1])
    model = Sequential([GaussianNoise(0.1), members])
    model.compile(Adam(0.01), "binary_crossentropy", metrics=["accuracy"])
    return model, {"x": X, "y": X[:, 0] > 0}


EXACT = [dense, table, images]


def trained(case, **options):
    set_random_seed(0)
    model, fit = case()
    history = model.fit(**{"batch_size": 8, "epochs": 3, "verbose": 0, **fit, **options})
    return model, history.history


def assert_alike(one, other, tolerance):
    for a, b in zip(one[0].get_weights(), other[0].get_weights(), strict=True):
        np.testing.assert_allclose(a, b, atol=tolerance)
    for key, values in other[1].items():
        np.testing.assert_allclose(one[1][key], values, rtol=10 * tolerance, atol=tolerance)
