"""The estimators. A fitted one holds its ONNX file and no torch module, so it pickles anywhere."""

from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from seqdsl.errors import DeclarationError, InputError, Problem
from seqdsl.extras import require
from seqdsl.files import write_whole
from seqdsl.runtime.cells import ListCells
from seqdsl.runtime.predictor import Predictor
from seqdsl.runtime.records import Records, as_records, listed
from seqdsl.runtime.truths import read_truths
from seqdsl.sklearn.specs import SpecSource, default_spec, feature_names, fill_table, open_source
from seqdsl.utils.seeds import Seeds


class _SpecEstimator(BaseEstimator):
    def __init__(
        self,
        spec: SpecSource | None = None,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.spec = spec
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def export(self, path: str | PathLike[str]) -> None:
        """Write the ONNX file that turns raw records into this estimator's answers."""
        check_is_fitted(self)
        write_whole(Path(path), self._onnx)

    def _fit(self, X: Any, y: NDArray[Any], sample_weight: Any, classes: int) -> None:
        require("training", "train", "cpu")
        from seqdsl.models.saving import public_spec
        from seqdsl.training.export import export

        features = self._records(X, reset=True)
        check_consistent_length(X, y)
        spec, plan = open_source(default_spec(classes) if self.spec is None else self.spec)
        model = spec.finish()
        self._names = feature_names(plan.x, features)
        typed = zip(self._names, getattr(X, "dtypes", ()), strict=False)
        categories = [name for name, dtype in typed if str(dtype) == "category"]
        named = replace(features, names=self._names)
        fill_table(plan.x, named, ListCells(y), categories, has_classes=classes > 0)
        declared_steps = plan.epochs / (plan.batch_size or 32)
        for name in ("epochs", "batch_size"):
            if (value := getattr(self, name)) is not None:
                setattr(plan, name, value)
        if sample_weight is not None:
            plan.sample_weight = _check_sample_weight(sample_weight, y, ensure_non_negative=True)
        if model.compiled:
            optimizer, steps = model.compiled.optimizer, plan.epochs / (plan.batch_size or 32)
            if self.learning_rate is not None:
                optimizer.learning_rate = self.learning_rate
            elif callable(optimizer.learning_rate) and steps and declared_steps:
                optimizer.learning_rate = optimizer.learning_rate.stretched(steps / declared_steps)
            model.adopt(model.compiled)
        plan.verbose, model.seeds = self.verbose, Seeds(self._seed())  # type: ignore[assignment]
        with spec.collecting():
            material = model.gather(plan)
            if bool(material.schema.targets[0].classes) != bool(classes):
                message = f"the loss of the spec does not suit a {type(self).__name__}"
                help = "SpecClassifier takes a cross-entropy, and SpecRegressor any other loss"
                raise DeclarationError(Problem(message, help, model.compiled, "loss"))
        self.history_ = spec.finish().train(plan, material).history
        plan.sample_weight = None  # The exported spec holds nothing of the rows.
        learner = model.learner()
        self._onnx = export(learner, public_spec(model), learner.scores())
        self.predictor_ = Predictor(self._onnx)

    def _seed(self) -> int:
        generator = check_random_state(self.random_state)
        is_seed = isinstance(self.random_state, Integral)
        return int(self.random_state if is_seed else generator.randint(2**31))  # type: ignore[arg-type]

    def _records(self, X: Any, reset: bool) -> Records:
        """A DataFrame keeps the type of each column, which one array could not."""
        if not hasattr(X, "columns"):
            dtype = object if isinstance(X, list | tuple) else None
            fewest = 2 if reset else 1
            X = check_array(X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=fewest)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_records(X)

    def _answers(self, X: Any) -> dict[str, NDArray[Any]]:
        check_is_fitted(self)
        return self.predictor_.predict(replace(self._records(X, reset=False), names=self._names))

    def _target(self, y: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None")
        checked = check_array(y, dtype=dtype, ensure_2d=False, input_name="y")
        return np.asarray(column_or_1d(checked, warn=True))


class SpecClassifier(ClassifierMixin, _SpecEstimator):
    """Trains a spec on `X` and the labels `y`.

    `spec` is the text or the path of one; None is a small network that stops early. `epochs`,
    `batch_size` and `learning_rate` replace the spec's own.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = self._target(y, dtype=None)
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise InputError("y has only one class", "give rows of two or more")
        self._fit(X, y, sample_weight, len(classes))
        # The file has its own order and types: it reads "10" as 10, and sorts it after 9.
        target = self.predictor_.schema.targets[0]
        [positions] = read_truths(Records([target.name], [ListCells(classes)]), [target])
        if sorted(positions) != list(range(len(classes))):
            del self.predictor_
            message = f"the labels {listed(classes.tolist())} are read as {listed(target.classes)}"
            raise InputError(message, "rename those that are merged or mean missing")
        self.classes_, self._positions = classes, positions
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """By the spec's threshold where it has one, else the likeliest class."""
        predicted = self._answers(X)["prediction"]
        labels = np.array(self.predictor_.classes, predicted.dtype)[self._positions]
        order = np.argsort(labels)
        return np.asarray(self.classes_[order[np.searchsorted(labels, predicted, sorter=order)]])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        shares = self._answers(X)["probabilities"][:, self._positions].astype(np.float64)
        # Rounded to float32, they miss 1 by more than scikit-learn's log_loss allows.
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class SpecRegressor(RegressorMixin, _SpecEstimator):
    """Trains a spec on `X` and the numbers `y`. The arguments are those of `SpecClassifier`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit(X, self._target(y, dtype=np.float64), sample_weight, classes=0)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._answers(X)["prediction"]
