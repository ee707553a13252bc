"""Each contender's way to train a workload: python -m benchmarks.trainers NAME WORK DEVICE

A trainer imports its library and returns a function that builds the model, fits it while
tracking the loss, and returns the last epoch's. Only that function is timed.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from benchmarks.workloads import WORKS, Work

Fit = Callable[[Any, Any], float]


def _keras_style(keras: Any, work: Work, compiling: dict[str, Any], fitting: dict[str, Any]) -> Fit:
    def fit(x: Any, y: Any) -> float:
        model = keras.Sequential([keras.Input((work.columns,))])
        for units in work.hidden:
            model.add(keras.layers.Dense(units, activation="relu"))
            if work.regularised:
                model.add(keras.layers.BatchNormalization())
                model.add(keras.layers.Dropout(0.2))
        model.add(keras.layers.Dense(work.units, "sigmoid" if work.units == 1 else "softmax"))
        loss = "binary_crossentropy" if work.units == 1 else "sparse_categorical_crossentropy"
        model.compile(work.optimizer, loss, **compiling)
        history = model.fit(x, y, work.batch, work.epochs, verbose=0, **fitting)
        return float(history.history["loss"][-1])

    return fit


def ours(work: Work, device: str, **options: Any) -> Fit:
    # What a fit would import on first use; the peers load all of theirs on import.
    for module in ("models", "training.material", "training.loop", "display.progress"):
        import_module(f"seqdsl.{module}")
    return _keras_style(import_module("seqdsl"), work, {}, {"device": device, **options})


def keras(backend: str, work: Work, device: str, **compiling: Any) -> Fit:
    os.environ["KERAS_BACKEND"] = backend
    return _keras_style(import_module("keras"), work, compiling, {})


def torch_loop(work: Work, device: str) -> Fit:
    import torch
    import torch._dynamo  # The optimizer would import it on first use.
    from torch import nn

    def fit(x: Any, y: Any) -> float:
        layers: list[nn.Module] = []
        for inputs, units in zip((work.columns, *work.hidden), work.hidden, strict=False):
            layers += [nn.Linear(inputs, units), nn.ReLU()]
            layers += [nn.BatchNorm1d(units), nn.Dropout(0.2)] if work.regularised else []
        model = nn.Sequential(*layers, nn.Linear(work.hidden[-1], work.units)).to(device)
        optimizer = {
            "adam": partial(torch.optim.Adam, fused=True),
            "sgd": partial(torch.optim.SGD, lr=0.01, fused=True),
            "rmsprop": partial(torch.optim.RMSprop, lr=0.001, alpha=0.9, foreach=True),
        }[work.optimizer](model.parameters())
        loss_of = nn.BCEWithLogitsLoss() if work.units == 1 else nn.CrossEntropyLoss()
        x, y = torch.from_numpy(x).to(device), torch.from_numpy(y).to(device)
        y = y[:, None].float() if work.units == 1 else y
        for _ in range(work.epochs):
            batches, total = torch.randperm(len(x), device=device).split(work.batch), 0.0
            for rows in batches:
                optimizer.zero_grad()
                loss = loss_of(model(x[rows]), y[rows])
                loss.backward()
                optimizer.step()
                total += loss.detach()
        return float(total) / len(batches)

    return fit


def scikit_learn(work: Work, device: str) -> Fit:
    from sklearn.neural_network import MLPClassifier

    options = {"solver": "sgd", "learning_rate_init": 0.01, "momentum": 0}
    model = MLPClassifier(
        work.hidden,
        alpha=0,
        batch_size=work.batch,
        max_iter=work.epochs,
        n_iter_no_change=work.epochs,
        **(options if work.optimizer == "sgd" else {}),
    )
    return lambda x, y: float(model.fit(x, y).loss_)


def jax_scan(work: Work, device: str) -> Fit:
    """The practical ceiling: whole batches only, and compiled before the clock starts."""
    import jax
    import jax.numpy as jnp
    import numpy as np

    def loss_of(weights: Any, x: Any, y: Any) -> Any:
        for kernel, bias in weights[:-1]:
            x = jax.nn.relu(x @ kernel + bias)
        logits = x @ weights[-1][0] + weights[-1][1]
        if work.units == 1:
            return jnp.mean(jax.nn.softplus(logits[:, 0]) - y * logits[:, 0])
        return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], 1))

    @jax.jit
    def epoch(state: Any, x: Any, y: Any, batches: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            weights, means, squares, count = state
            loss, slopes = jax.value_and_grad(loss_of)(weights, x[rows], y[rows])
            rate = 1e-3 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
            means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, slopes)
            squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, slopes)
            weights = jax.tree.map(
                lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-7), weights, means, squares
            )
            return (weights, means, squares, count + 1), loss

        return jax.lax.scan(step, state, batches)

    def fit(x: Any, y: Any, epochs: int = work.epochs) -> float:
        rng, sizes = np.random.default_rng(0), (work.columns, *work.hidden, work.units)
        weights = [
            (jnp.array(rng.normal(0, (2 / (a + b)) ** 0.5, (a, b))), jnp.zeros(b))
            for a, b in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
        ]
        zeros = jax.tree.map(jnp.zeros_like, weights)
        state, x, y = (weights, zeros, zeros, jnp.float32(1)), jnp.array(x), jnp.array(y)
        for _ in range(epochs):
            order = rng.permutation(len(x))[: len(x) // work.batch * work.batch]
            state, losses = epoch(state, x, y, order.reshape(-1, work.batch))
        return float(losses.mean())

    fit(*work.data(), epochs=1)
    return fit


TRAINERS: dict[str, Callable[[Work, str], Fit]] = {
    "seqdsl": ours,
    "seqdsl, bfloat16": partial(ours, precision="bfloat16"),
    "seqdsl, eager": partial(ours, engine="eager"),
    "torch loop": torch_loop,
    "scikit-learn": scikit_learn,
    "Keras, JAX": partial(keras, "jax"),
    "Keras, JAX, 64 steps a call": partial(keras, "jax", steps_per_execution=64, jit_compile=True),
    "Keras, TF": partial(keras, "tensorflow"),
    "Keras, TF, 64 steps a call": partial(keras, "tensorflow", steps_per_execution=64),
    "Keras, TF, 64 steps, XLA": partial(
        keras, "tensorflow", steps_per_execution=64, jit_compile=True
    ),
    "ceiling: JAX scan": jax_scan,
}

if __name__ == "__main__":
    name, number, device = sys.argv[1:]
    work = WORKS[int(number)]
    fit, data = TRAINERS[name](work, device), work.data()
    if device == "cuda":  # Starting CUDA and cuBLAS is the same second or two for everyone.
        ones = import_module("torch").ones(8, 8, device=device)
        (ones @ ones).cpu()
    started = time.perf_counter()
    loss = fit(*data)
    print(time.perf_counter() - started, loss)
