"""In the spelling of the oldest Keras programs: python examples/iris.py specs/data/iris.csv"""

import sys

import numpy as np
import pandas as pd

from seqdsl.layers import Activation, Dense
from seqdsl.models import Sequential
from seqdsl.optimizers import SGD
from seqdsl.utils import np_utils

np.random.seed(0)
flowers = pd.read_csv(sys.argv[1]).sample(frac=1)
X = flowers.iloc[:, :4]
X = (X - X.mean()) / X.std()
y = np_utils.to_categorical(flowers["species"].factorize(sort=True)[0])

model = Sequential()
model.add(Dense(8, input_dim=4))
model.add(Activation("relu"))
model.add(Dense(3))
model.add(Activation("softmax"))
model.compile(optimizer=SGD(lr=0.01), loss="categorical_crossentropy", metrics=["accuracy"])
model.fit(X[:105], y[:105], nb_epoch=50, batch_size=4, verbose=0)

print(model.predict_proba(X[105:108]).round(2))
loss, accuracy = model.evaluate(X[105:], y[105:])
print(f"accuracy: {accuracy:.3f}")
