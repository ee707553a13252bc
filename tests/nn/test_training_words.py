"""Every optimizer, schedule, loss, metric and initializer against Keras."""

import random

import numpy as np
import pytest

from seqdsl import SGD, Adam, Dense, Input, Sequential, losses, metrics
from seqdsl.initializers import Initializer
from seqdsl.nn.initializers import first_values
from seqdsl.optimizers import Optimizer
from seqdsl.optimizers.schedules import Schedule
from seqdsl.utils import set_random_seed, to_categorical
from seqdsl.vocabulary.measure import Metric
from tests import oracle
from tests.drawing import close, draw_word, names

DRAWS = np.random.default_rng(0)
ROWS = DRAWS.normal(size=(100, 4)).astype("float32")
CLASSES = (ROWS[:, 0] > 0) + (ROWS[:, 1] + DRAWS.normal(size=100) > 0).astype(int)
TASKS = {
    "number": ("exponential", np.abs(ROWS[:, :3] * 2)),
    "binary": ("sigmoid", (ROWS[:, :3] + DRAWS.normal(size=(100, 3)) > 0).astype("float32")),
    "categorical": ("softmax", to_categorical(CLASSES)),
    "sparse": ("softmax", CLASSES),
}


def every(family, *others):
    words = [word for word in family.kinds() if not issubclass(word, others)]
    return pytest.mark.parametrize("word", words, ids=names(words))


def learn_like_keras(ending, y, optimizer, loss, engine="auto", metrics=None, **fit):
    set_random_seed(0)
    model = Sequential([Input(4), Dense(5, "tanh"), Dense(3, ending)])
    twin = oracle.twin_model(model)
    model.compile(optimizer, loss, metrics=metrics)
    twin.compile(
        oracle.twin(optimizer),
        oracle.twin(loss),
        metrics=metrics and [oracle.twin(m) for m in metrics],
    )
    fit = {"batch_size": 11, "epochs": 2, "shuffle": False, "verbose": 0, **fit}
    ours, theirs = model.fit(ROWS, y, engine=engine, **fit), twin.fit(ROWS, y, **fit)
    close(model.get_weights(), twin.get_weights(), 5e-5)
    assert set(ours.history) == set(theirs.history)
    for key, values in theirs.history.items():
        close(ours.history[key], values, 1e-4)
    if engine == "auto" and model.learner().about["device"] == "cpu":
        assert model.learner().about["engine"] == "onnxruntime"


@every(Optimizer)
@pytest.mark.parametrize("seed", range(6))
def test_an_optimizer_takes_the_steps_of_keras(word, seed):
    # With hardly any memory, a centred variance is the difference of two equal numbers.
    fixed = {"learning_rate": 0.01} | ({"rho": 0.8} if "rho" in word.fields else {})
    optimizer = draw_word(word, random.Random(seed), **fixed) if seed else word()
    learn_like_keras(
        *TASKS["number"], optimizer, losses.MeanSquaredError(), ("auto", "eager")[seed % 2]
    )


@every(Schedule)
@pytest.mark.parametrize("seed", range(4))
def test_a_schedule_gives_the_rates_of_keras(word, seed):
    schedule = draw_word(word, random.Random(seed), initial_learning_rate=0.01)
    close([schedule(n) for n in range(15)], [float(oracle.twin(schedule)(n)) for n in range(15)])
    learn_like_keras(*TASKS["sparse"], SGD(schedule), losses.SparseCategoricalCrossentropy())


@every(losses.Loss)
@pytest.mark.parametrize("seed", range(4))
def test_a_loss_trains_as_in_keras(word, seed):
    loss = draw_word(word, random.Random(seed)) if seed else word()
    ending, y = TASKS[loss.task]
    weights = DRAWS.random(100).astype("float32") if seed % 2 else None
    ending = None if getattr(loss, "from_logits", False) else ending
    learn_like_keras(ending, y, SGD(), loss, sample_weight=weights, validation_split=0.2)


@every(Metric, metrics.FittingAccuracy)
@pytest.mark.parametrize("seed", range(3))
def test_a_metric_reports_as_in_keras(word, seed):
    fixed = {
        "from_logits": False,
        "class_id": seed or None,
        "k": 2,
        "average": ("micro", "weighted")[seed % 2],
    }
    fixed = {name: value for name, value in fixed.items() if name in word.fields}
    metric = draw_word(word, random.Random(seed), name="figure", **fixed)
    by_name = {"Sparse": "sparse", "Categorical": "categorical", "F1": "categorical"}
    task = next((task for part, task in by_name.items() if part in word.__name__), "binary")
    task = getattr(metric, "task", task if metric.for_classes else "number")
    loss = next(loss() for loss in losses.Loss.kinds() if loss.task == task)
    if isinstance(metric, losses.Loss):  # Keras averages a loss's batches, not its rows.
        learn_like_keras(*TASKS[task], Adam(), loss, metrics=[metric], batch_size=10)
    else:
        learn_like_keras(*TASKS[task], Adam(), loss, metrics=[metric])


def test_class_weights_train_as_in_keras():
    loss = losses.SparseCategoricalCrossentropy()
    learn_like_keras(*TASKS["sparse"], SGD(0.1), loss, class_weight={0: 3.0, 2: 0.5})


def test_a_sigmoid_under_categorical_crossentropy_is_normalised_as_in_keras():
    learn_like_keras("sigmoid", TASKS["categorical"][1], SGD(0.1), losses.CategoricalCrossentropy())


@every(Initializer)
@pytest.mark.parametrize("shape", [(200, 300), (3, 3, 64, 100)])
def test_an_initializer_draws_from_the_distribution_of_keras(word, shape):
    initializer = draw_word(word, random.Random(1), skip=("minval",))
    ours = first_values(initializer, shape, np.random.default_rng(0))
    seeded = initializer.replace(seed=0) if "seed" in word.fields else initializer
    theirs = oracle.twin(seeded)(shape).numpy()
    shares = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]
    np.testing.assert_allclose(
        np.quantile(ours, shares), np.quantile(theirs, shares), atol=0.08 * theirs.std() + 1e-7
    )


def test_f1_is_by_default_the_mean_of_the_scores_that_keras_gives_for_each_class():
    model = Sequential([Input(4), Dense(3, "softmax")])
    model.compile("sgd", "categorical_crossentropy", metrics=["f1_score"])
    y = TASKS["categorical"][1]
    by_class = oracle.twin_model(model).evaluate(ROWS, y, verbose=0)[1]
    close(model.evaluate(ROWS, y, verbose=0)[1], float(by_class.mean()))
