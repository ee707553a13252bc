"""A spec as a scikit-learn estimator."""

from seqdsl.extras import require

require("seqdsl.sklearn", "sklearn", "cpu")

from seqdsl.sklearn.estimators import SpecClassifier, SpecRegressor  # noqa: E402

__all__ = ["SpecClassifier", "SpecRegressor"]
