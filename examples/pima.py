"""Plain arrays, scaled by hand: python examples/pima.py pima-indians-diabetes.csv"""

import sys

import numpy as np

from seqdsl.layers import Dense
from seqdsl.models import Sequential
from seqdsl.utils import set_random_seed

set_random_seed(0)
rows = np.loadtxt(sys.argv[1], delimiter=",")
X, y = rows[:, :8], rows[:, 8]
X = (X - X.mean(axis=0)) / X.std(axis=0)

model = Sequential()
model.add(Dense(12, input_dim=8, activation="relu"))
model.add(Dense(8, activation="relu"))
model.add(Dense(1, activation="sigmoid"))
model.compile(loss="binary_crossentropy", optimizer="adam", metrics=["accuracy"])
model.fit(X, y, epochs=150, batch_size=10, verbose=0)

loss, accuracy = model.evaluate(X, y)
print(f"accuracy: {accuracy:.3f}")
