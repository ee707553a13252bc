"""The functional form: python examples/mnist.py [mnist.npz]"""

import sys

from seqdsl import keras, layers

keras.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = keras.datasets.mnist.load_data(*sys.argv[1:])
x_train, x_test = x_train.reshape(-1, 784) / 255, x_test.reshape(-1, 784) / 255

inputs = keras.Input(shape=784)
x = layers.Dense(64, activation="relu")(inputs)
logits = layers.Dense(10)(x)
model = keras.Model(inputs, logits)
model.summary()

model.compile(
    optimizer=keras.optimizers.Adam(),
    loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics=["accuracy"],
)
model.fit(x_train, y_train, batch_size=10, epochs=2)

loss, accuracy = model.evaluate(x_test, y_test)
print(f"accuracy: {accuracy:.3f}")
