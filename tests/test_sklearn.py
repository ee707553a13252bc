import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from seqdsl import Predictor, SeqdslError
from seqdsl.sklearn import SpecClassifier, SpecRegressor
from tests.processes import IRIS, PENGUINS, SPECS, python
from tests.test_docs import blocks

INAPPLICABLE = {
    "check_sample_weight_equivalence_on_dense_data": (
        "repeating a row changes the batches and the scaling, and weighing it does not"
    ),
}
BINARY = """
model = Sequential([Dense(1, activation="sigmoid")])
model.compile(optimizer=Adam(0.1), loss="binary_crossentropy")
model.fit(Table(target="y"), epochs=20{more})
"""
X = np.linspace(-1, 1, 40)[:, None]


def split_penguins(target):
    frame = pd.read_csv(PENGUINS).dropna(subset=target).astype({"island": "category"})
    return train_test_split(frame.drop(columns=target), frame[target], random_state=0)


@parametrize_with_checks(
    [each(epochs=6, learning_rate=0.02) for each in (SpecClassifier, SpecRegressor)],
    expected_failed_checks=lambda _: INAPPLICABLE,
    xfail_strict=True,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "target", "least"),
    [
        (SpecClassifier(), "species", 0.95),
        (SpecClassifier(SPECS / "penguins.seq"), "species", 0.95),
        (SpecRegressor(), "body_mass_g", 0.8),
        (SpecRegressor(str(SPECS / "penguin_mass.seq")), "body_mass_g", 0.8),
    ],
)
def test_a_frame_with_categories_and_gaps_is_learnt_and_exported(
    estimator, target, least, tmp_path
):
    x, x_test, y, y_test = split_penguins(target)
    fitted = clone(estimator).set_params(random_state=0).fit(x, y)
    assert fitted.score(x_test, y_test) > least
    pickle.loads(pickle.dumps(fitted)).export(tmp_path / "model.onnx")
    exported = Predictor(tmp_path / "model.onnx")
    assert list(exported.predict(x_test)["prediction"]) == list(fitted.predict(x_test))
    assert ("year" in exported.schema.features) == (estimator.spec is None)


def test_a_grid_search_over_a_pipeline_finds_the_better_rate():
    frame = pd.read_csv(IRIS)
    pipeline = make_pipeline(StandardScaler(), SpecClassifier(epochs=10, random_state=0))
    search = GridSearchCV(pipeline, {"specclassifier__learning_rate": [1e-7, 0.02]}, cv=2)
    search.fit(frame.iloc[:, :-1], frame.iloc[:, -1])
    assert search.best_params_ == {"specclassifier__learning_rate": 0.02}
    assert search.best_score_ > 0.85


def test_random_state_decides_the_fit():
    first, again, other = (
        SpecRegressor(epochs=2, random_state=seed).fit(X, X[:, 0]).predict(X) for seed in (1, 1, 2)
    )
    assert list(first) == list(again) != list(other)


@pytest.mark.parametrize("labels", [("9", "10"), (True, False), (2.0, -1.0), (" b", "a")])
def test_labels_come_back_as_they_were_given(labels):
    y = np.repeat(labels, 20)
    fitted = SpecClassifier(BINARY.format(more=""), random_state=0).fit(X, y)
    ends = X[[0, -1]]
    assert tuple(fitted.predict(ends)) == labels
    assert tuple(fitted.classes_[fitted.predict_proba(ends).argmax(1)]) == labels


def test_labels_that_the_file_would_merge_are_refused():
    with pytest.raises(SeqdslError, match="are read as"):
        SpecClassifier(BINARY.format(more="")).fit(X, ["a", "b", "b", "?"] * 10)


def test_the_threshold_of_a_spec_decides():
    fitted = SpecClassifier(BINARY.format(more=", threshold=0.8")).fit(X, X[:, 0] > 0)
    assert list(fitted.predict(X)) == list(fitted.predict_proba(X)[:, 1] > 0.8)


def test_weights_count():
    y = np.tile([0, 1], 20)
    fitted = SpecClassifier(BINARY.format(more="")).fit(X, y, sample_weight=1 + 20 * y)
    assert fitted.predict(X).all()


def test_a_categorical_column_of_numbers_holds_labels():
    frame = pd.DataFrame({"zip": pd.Categorical([10, 20] * 20), "size": X[:, 0]})
    schema = SpecRegressor(epochs=1).fit(frame, X[:, 0]).predictor_.schema
    assert [column.name for column in schema.categories] == ["zip"]


def test_a_categorical_column_that_groups_the_rows_is_no_feature():
    frame = pd.DataFrame({"shop": pd.Categorical([*"abcd"] * 10), "size": X[:, 0]})
    spec = BINARY.format(more="").replace('target="y"', 'target="y", group_by="shop"')
    assert SpecClassifier(spec).fit(frame, X[:, 0] > 0).predictor_.schema.features == ("size",)


def test_many_classes_of_few_rows_are_still_classes():
    y = np.arange(180) // 3
    assert list(SpecClassifier(epochs=1).fit(y[:, None] / 2, y).classes_) == list(range(60))


def test_a_pickle_predicts_without_torch(tmp_path):
    fitted = SpecRegressor(epochs=1).fit(X, X[:, 0])
    (tmp_path / "fitted").write_bytes(pickle.dumps(fitted))
    answers = "pickle.load(open('fitted', 'rb')).predict([[0.5]])"
    code = f"import pickle, sys; print(*{answers}, 'torch' in sys.modules)"
    assert python("-c", code, cwd=tmp_path).stdout == f"{fitted.predict([[0.5]])[0]} False\n"


def test_an_array_takes_the_names_of_the_spec():
    x = np.random.default_rng(0).normal(size=(30, 8))
    fitted = SpecClassifier(SPECS / "pima.seq", epochs=1).fit(x, x[:, 0] > 0)
    assert fitted.predictor_.schema.features[:2] == ("pregnancies", "glucose")


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SpecRegressor(BINARY.format(more="")), "does not suit a SpecRegressor"),
        (SpecClassifier(SPECS / "penguins.seq"), "the last layer is 3 wide"),
        (SpecClassifier(SPECS / "mnist.seq"), "must fit a Table"),
        (SpecClassifier(BINARY.format(more=", epoch=1")), "no argument 'epoch'"),
        (SpecClassifier(epochs=-1), "epochs"),
    ],
)
def test_a_spec_that_does_not_fit_says_why(estimator, message):
    with pytest.raises(SeqdslError, match=message):
        estimator.fit(X, [0, 1] * 20)


def test_the_code_of_its_page_runs(tmp_path):
    (tmp_path / "specs").symlink_to(SPECS)
    python("-c", "\n".join(blocks("docs/scikit-learn.md", "python")), cwd=tmp_path)
    assert Predictor(tmp_path / "penguins.onnx").classes == ["Adelie", "Chinstrap", "Gentoo"]


def test_a_schedule_is_stretched_over_the_epochs_that_replace_the_specs():
    spec = """
    model = Sequential([Dense(1)])
    model.compile(SGD(CosineDecay(0.02, 8)), "mse")
    model.fit(Table(target="y"), epochs=2, batch_size=25)
    """
    rows = np.random.default_rng(0).normal(size=(100, 2))
    losses = SpecRegressor(spec, epochs=12, random_state=0).fit(rows, rows[:, 0]).history_["loss"]
    assert losses[6] < 0.7 * losses[2]
