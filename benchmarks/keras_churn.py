"""specs/churn.seq as a Keras script: python keras_churn.py BACKEND TABLE OUTPUT

Its file takes encoded rows, so it does less than seqdsl's.
"""

import os
import sys

backend, table, output = sys.argv[1:]
os.environ["KERAS_BACKEND"] = backend

import keras  # noqa: E402
import pandas as pd  # noqa: E402

frame = pd.read_csv(table).drop(columns=["RowNumber", "CustomerId", "Surname"]).sample(frac=1)
y = frame.pop("Exited").to_numpy()
x = pd.get_dummies(frame).to_numpy("float32")
x = (x - x[:8000].mean(0)) / x[:8000].std(0)

model = keras.Sequential([keras.Input((13,))])
model.add(keras.layers.Dense(6, activation="relu"))
model.add(keras.layers.Dense(6, activation="relu"))
model.add(keras.layers.Dense(1, activation="sigmoid"))
model.compile(
    keras.optimizers.Adam(0.01),
    "binary_crossentropy",
    metrics=["accuracy"],
    steps_per_execution=50 if backend == "tensorflow" else 1,
)
model.fit(x[:8000], y[:8000], batch_size=32, epochs=10, verbose=0)
print(model.evaluate(x[8000:], y[8000:], verbose=0))
model.export(output, format="onnx")
