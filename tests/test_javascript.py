"""The examples in JavaScript give the answers of `Predictor`."""

import json
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from seqdsl import Predictor
from tests.chromium import page_at
from tests.conftest import ROOT
from tests.processes import PENGUINS
from tests.serving.models import trained
from tests.serving.service import PENGUIN, as_json

EXAMPLE = ROOT / "examples/javascript"


def records_of(frame):
    return json.loads(frame.to_json(orient="records"))


def penguins():
    return [*records_of(pd.read_csv(PENGUINS)), PENGUIN | {"island": "Atlantis"}]


def assert_same(printed, model, records):
    predictor = Predictor(model)
    expected = as_json([predictor.predict_one(record) for record in records])
    for answer, wanted in zip(json.loads(printed), expected, strict=True):
        assert answer == {name: pytest.approx(value, abs=1e-5) for name, value in wanted.items()}


def node(model, records, folder, status=0):
    (file := folder / "records.json").write_text(json.dumps(records))
    command = ["node", EXAMPLE / "predict.js", model, file]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stderr
    return result


@contextmanager
def static_site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.node
def test_node_scores_a_trained_model(penguins_run, tmp_path):
    records = penguins() + json.loads((EXAMPLE / "penguins.json").read_text())
    assert_same(node(penguins_run / "model.onnx", records, tmp_path).stdout, penguins_run, records)


@pytest.mark.node
@pytest.mark.parametrize("numbers", [1, 70])
def test_node_scores_dates_odd_names_and_several_targets(numbers, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, numbers))).add_prefix("n")
    frame["day"] = pd.date_range("2024-01-01", periods=40, freq="9D").strftime("%Y-%m-%d")
    frame["numbers"], frame["prediction_u"] = [True, False] * 20, ["é", "b", "b", None] * 10
    frame["u"], frame["v"] = [3, 0] * 20, [True, False] * 20
    model = trained(frame, ["u", "v"], tmp_path)
    records = records_of(frame)
    assert_same(node(model, records, tmp_path).stdout, model, records)


@pytest.mark.node
def test_node_names_a_bad_column(penguins_run, tmp_path):
    result = node(penguins_run / "model.onnx", PENGUIN | {"body_mass_g": "heavy"}, tmp_path, 2)
    assert result.stderr == 'error: column "body_mass_g": "heavy" is not a number\n'


@pytest.mark.node
@pytest.mark.browser
def test_the_static_page_scores_a_trained_model(penguins_run, tmp_path):
    files = {path.name: path for path in [*EXAMPLE.iterdir(), penguins_run / "model.onnx"]}
    for name, path in files.items():
        (tmp_path / name).symlink_to(path)
    with static_site(tmp_path) as url, page_at(url) as page:
        expect(page.get_by_role("button")).to_be_enabled(timeout=60_000)
        page.get_by_role("textbox").fill(json.dumps(penguins()))
        page.get_by_role("button").click()
        expect(page.locator("pre")).to_contain_text("prediction")
        assert_same(page.locator("pre").inner_text(), penguins_run, penguins())
