"""A DataFrame in, and a run folder out: python examples/iris_tanh.py specs/data/iris.csv"""

import sys

import pandas as pd

from seqdsl import Adam, Dense, Dropout, Sequential, Table, load_model
from seqdsl.utils import set_random_seed

set_random_seed(0)
data = Table(pd.read_csv(sys.argv[1]), target=-1, test_split=0.2)

model = Sequential(
    [
        Dense(16, activation="tanh"),
        Dense(12, activation="tanh"),
        Dropout(0.2),
        Dense(3, activation="softmax"),
    ]
)
model.compile(optimizer=Adam(0.01), loss="categorical_crossentropy", metrics=["accuracy"])
model.fit(data, epochs=120, verbose=0)
model.save("iris_run")

loss, accuracy = load_model("iris_run").evaluate(data)
print(f"accuracy: {accuracy:.3f}")
