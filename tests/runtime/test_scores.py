import json

import numpy as np
import pytest
from sklearn import metrics

from seqdsl.runtime.schema import Schema, Target
from seqdsl.runtime.scores import score


@pytest.mark.parametrize("count", [2, 4])
def test_classes_agree_with_scikit_learn(count):
    random = np.random.default_rng(0)
    weights = random.integers(1, 5, (200, count))  # Coarse, so that there are ties.
    shares, truth = weights / weights.sum(1, keepdims=True), random.integers(count, size=200)
    schema = Schema(targets=(Target("y", "classes", tuple(range(count))),))
    found = score(schema, [truth], {"probabilities": shares})
    area = metrics.roc_auc_score(truth, shares[:, 1] if count == 2 else shares, multi_class="ovr")
    assert found == {
        "accuracy": metrics.accuracy_score(truth, shares.argmax(1)),
        "log_loss": pytest.approx(metrics.log_loss(truth, shares)),
        "auc": pytest.approx(area),
        "confusion": metrics.confusion_matrix(truth, shares.argmax(1)).tolist(),
    }


def test_several_targets_have_suffixes_and_undefined_figures_are_none():
    targets = (Target("a", "number"), Target("b", "classes", (0, 1)), Target("c", "flags"))
    answers = {
        "prediction_a": np.array([[1.0], [5.0]]),
        "probabilities_b": np.array([[1.0, 0.0], [0.2, 0.8]]),
        "probabilities_c": np.array([[0.9, 0.2], [0.1, 0.4]]),
    }
    truths = [np.array([1.0, 3.0]), np.array([1, 1]), np.eye(2)]
    found = score(Schema(targets=targets), truths, answers)
    assert (found["rmse_a"], found["mae_a"], found["r2_a"]) == (2**0.5, 1, -1)
    assert (found["accuracy_b"], found["auc_b"]) == (0.5, None)
    assert (found["accuracy_c"], found["auc_c"]) == (0.75, 1)
    json.dumps(found, allow_nan=False)
