"""Churn as it is usually served, with FastAPI, pandas and scikit-learn: python -m ... TABLE"""

import socket
import sys
from typing import Any

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import create_model
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.scoring_peer import LABELS, NUMBERS


def create_app(table: str) -> FastAPI:
    frame, app = pd.read_csv(table), FastAPI()
    treatments = (StandardScaler(), NUMBERS), (OneHotEncoder(handle_unknown="ignore"), LABELS)
    pipeline = make_pipeline(make_column_transformer(*treatments), MLPClassifier((6, 6), tol=0.01))
    pipeline.fit(frame[NUMBERS + LABELS], frame["Exited"])
    fields: dict[str, Any] = dict.fromkeys(NUMBERS, float) | dict.fromkeys(LABELS, str)
    customer = create_model("Customer", **fields)

    # Async, which spares it the thread pool of the commoner `def`.
    @app.post("/predict")
    async def predict(record: customer) -> dict[str, Any]:
        shares = pipeline.predict_proba(pd.DataFrame([record.model_dump()]))[0].tolist()
        return {"prediction": int(shares[1] > 0.5), "probabilities": dict(enumerate(shares))}

    return app


if __name__ == "__main__":
    config = uvicorn.Config(create_app(sys.argv[1]), log_level="warning", access_log=False)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(config).run([listener])
