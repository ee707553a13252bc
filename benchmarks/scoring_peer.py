"""The churn network as skl2onnx converts it, fed by hand: python -m ... MODEL INPUT OUTPUT"""

import sys
from typing import Any

import numpy as np
import onnxruntime

LABELS = ["Geography", "Gender"]
NUMBERS = [
    *("CreditScore", "Age", "Tenure", "Balance", "NumOfProducts"),
    *("HasCrCard", "IsActiveMember", "EstimatedSalary"),
]


def fit_pipeline(frame: Any) -> tuple[Any, Any]:
    """And the columns that it was fitted on."""
    from sklearn.compose import make_column_transformer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    x = frame[NUMBERS + LABELS].astype(
        dict.fromkeys(NUMBERS, "float32") | dict.fromkeys(LABELS, object)
    )
    columns = make_column_transformer(
        (StandardScaler(), NUMBERS), (OneHotEncoder(handle_unknown="ignore"), LABELS)
    )
    return make_pipeline(columns, MLPClassifier((6, 6), tol=0.01)).fit(x, frame["Exited"]), x


def convert(frame: Any) -> bytes:
    from skl2onnx import to_onnx

    pipeline, x = fit_pipeline(frame)
    return bytes(to_onnx(pipeline, x[:1], options={"zipmap": False}).SerializeToString())


class Peer:
    def __init__(self, model: Any) -> None:
        self.session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])

    def predict_one(self, record: dict[str, Any]) -> dict[str, Any]:
        feeds = {name: np.array([[record[name]]], np.float32) for name in NUMBERS}
        feeds |= {name: np.array([[record[name]]], object) for name in LABELS}
        label, shares = self.session.run(None, feeds)
        return {"prediction": label.item(), "probabilities": dict(enumerate(shares[0].tolist()))}

    def predict(self, frame: Any) -> Any:
        feeds = {name: frame[name].to_numpy(np.float32)[:, None] for name in NUMBERS}
        feeds |= {name: frame[name].to_numpy(object)[:, None] for name in LABELS}
        return self.session.run(None, feeds)


if __name__ == "__main__":
    import pandas as pd

    model, source, output = sys.argv[1:]
    label, shares = Peer(model).predict(pd.read_csv(source, usecols=NUMBERS + LABELS))
    answers = {"prediction": label, "probability_0": shares[:, 0], "probability_1": shares[:, 1]}
    pd.DataFrame(answers).to_csv(output, index=False)
