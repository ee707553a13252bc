import json
import math

import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from seqdsl import Predictor, SeqdslError
from seqdsl.cli.serve import serve
from seqdsl.runtime.schema import ArrayInput, Schema, Target
from tests.runtime.linear import linear_model
from tests.serving.models import trained
from tests.serving.service import PENGUIN, as_json, serving

TOKEN = "open-sesame"
ODD_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(st.characters(exclude_categories=()))
    | st.sampled_from([10**400, 1e308, "\ud800", "\0", "1,5", "2024-02-30", "1e9999"]),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def service(penguins_run):
    with serving(penguins_run) as running:
        yield running


@pytest.fixture(scope="module")
def guarded(penguins_run):
    with serving(penguins_run, "--strict", token=TOKEN) as running:
        yield running


def dated_table(folder):
    days = pd.date_range("1960-01-01", periods=40, freq="400D").strftime("%Y-%m-%d")
    frame = pd.DataFrame({"day": days, "shop": ["a", "b"] * 20, "u": range(40), "v": range(40)})
    return trained(frame, ["u", "v"], folder, "mse"), {"day": "2001-02-03", "shop": "a"}


def model_of_arrays(shape, target, folder):
    schema = Schema(arrays=(ArrayInput("x", shape),), targets=(target,))
    (path := folder / "model.onnx").write_bytes(linear_model(schema))
    return path


def grid_of_numbers(folder):
    target = Target("y", "classes", (False, True))
    return model_of_arrays((2, 2), target, folder), {"x": [[1, 2], [3, 4]]}


@pytest.fixture(scope="module", params=[None, dated_table, grid_of_numbers])
def each_kind(request, service, penguins_run, tmp_path_factory):
    """A service, its Predictor and a good record."""
    if request.param is None:
        yield service, Predictor(penguins_run), PENGUIN
        return
    path, record = request.param(tmp_path_factory.mktemp("served"))
    with serving(path) as running:
        yield running, Predictor(path), record


def test_it_answers_as_predictor_does(each_kind):
    service, predictor, record = each_kind
    expected = as_json(predictor.predict_one(record))
    assert service.predict(record).json() == expected
    assert service.predict([record] * 500).json() == [expected] * 500
    assert service.predict([]).json() == []


def test_records_and_answers_fit_the_openapi_schema(each_kind):
    service, _, record = each_kind
    description = service.ask("/openapi.json").json()
    validate(description)
    schemas = description["components"]["schemas"]
    assert schemas["Record"]["required"] == list(record)
    jsonschema.validate(record, schemas["Record"])
    jsonschema.validate(service.predict(record).json(), schemas["Answer"])
    jsonschema.validate(service.predict({}).json(), schemas["Error"])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(value=ODD_VALUES)
def test_odd_json_is_answered_or_refused(each_kind, value):
    service, _, record = each_kind
    for body in (value, [record, value], *(record | {name: value} for name in list(record)[:2])):
        reply = service.predict(body)
        assert reply.status in (200, 422)
        assert ("error" in reply.json()) == (reply.status == 422)


@pytest.mark.parametrize(
    "value", ["1" * 400, "1" * 5000, "[" * 900 + "]" * 900, "[" * 10**5], ids=len
)
def test_extreme_json_is_refused(each_kind, value):
    service, _, record = each_kind
    name = next(name for name in record if name != "island")
    body = json.dumps(record | {name: "@"}).replace('"@"', value)
    assert service.ask("/predict", body).status in (400, 422)


def test_nan_and_infinity_are_missing(service):
    values = (None, math.nan, math.inf)
    first, *others = service.predict([PENGUIN | {"body_mass_g": each} for each in values]).json()
    assert others == [first, first]


def test_an_answer_that_overflows_is_null(tmp_path):
    with serving(model_of_arrays((50,), Target("y", "number"), tmp_path)) as service:
        reply = service.predict({"x": [float(np.finfo("float32").max)] * 50})
    assert reply.json() == {"prediction": None}


@pytest.mark.parametrize(
    ("record", "column"),
    [
        (PENGUIN | {"body_mass_g": "heavy"}, "body_mass_g"),
        (PENGUIN | {"island": ["Biscoe"]}, "island"),
        ({name: value for name, value in PENGUIN.items() if name != "sex"}, "sex"),
    ],
)
def test_a_bad_record_is_named_by_row_and_column(service, record, column):
    reply = service.predict([PENGUIN, PENGUIN, record])
    refusal = reply.json()
    assert (reply.status, refusal["row"], refusal["column"]) == (422, 3, column)
    assert refusal["error"].startswith("row 3: ")
    assert column in refusal["error"]
    assert "row 1" not in refusal["error"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe\x00", b'{"a": "\xff"}'])
def test_a_body_that_is_not_json(service, body):
    assert service.ask("/predict", body).status == 400


def test_an_oversized_body_is_refused_with_or_without_a_length(service):
    assert service.ask("/predict", b" " * (2**20 - 2) + b"[]").status == 200
    assert service.ask("/predict", b"", {"Content-Length": str(2**20 + 1)}).status == 413
    assert service.ask("/predict", iter([b" " * 2**20, b"[]"])).status == 413


def test_a_caller_that_hangs_up_does_no_harm(service):
    with service.connect() as connection:
        headers = {"Content-Type": "application/json", "Content-Length": "100"}
        connection.request("POST", "/predict", b"{", headers)
    assert service.ask("/health").json() == {"status": "ok"}


def test_other_sites_pages_are_refused(service):
    assert service.predict(PENGUIN, {"Host": "localhost:8000"}).status == 200
    assert service.predict(PENGUIN, {"Host": "elsewhere.example"}).status == 400
    assert service.ask("/openapi.json", headers={"Host": "localhost.example"}).status == 400
    assert service.predict(PENGUIN, {"Content-Type": "text/plain"}).status == 415
    assert service.predict(PENGUIN, {"Content-Type": "text/plain;application/json"}).status == 415


def test_metrics_count_records_and_statuses(service):
    def scrape():
        families = text_string_to_metric_families(service.ask("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = scrape()
    service.predict([PENGUIN] * 3)
    service.predict({})
    service.ask("/nowhere")
    after = scrape()
    growth = {
        ("seqdsl_records_total",): 3,
        ("seqdsl_request_seconds_count", "/predict", "200"): 1,
        ("seqdsl_request_seconds_count", "/predict", "422"): 1,
        ("seqdsl_request_seconds_count", "other", "404"): 1,
    }
    assert {key: after[key] - before.get(key, 0) for key in growth} == growth


@pytest.mark.parametrize("given", [None, "Bearer", f"Bearer {TOKEN}!", "Bearer é", TOKEN])
def test_a_token_guards_all_that_tells_of_the_model(guarded, given):
    headers = {"Authorization": given} if given else {}
    assert guarded.predict(PENGUIN, headers).status == 401
    paths = ("/openapi.json", "/metrics", "/health", "/")
    assert [guarded.ask(path, headers=headers).status for path in paths] == [401, 401, 200, 200]


def test_the_token_opens_it_under_any_name(guarded):
    headers = {"Authorization": f"Bearer {TOKEN}", "Host": "models.example"}
    assert guarded.predict(PENGUIN, headers).json()["prediction"] == "Gentoo"
    assert guarded.predict(PENGUIN | {"island": "Atlantis"}, headers).json()["column"] == "island"


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--host", "0.0.0.0"], "needs a token"), (["--token", ""], "one or more ASCII")],
)
def test_it_does_not_start_unguarded(penguins_run, monkeypatch, options, message):
    monkeypatch.delenv("SEQDSL_TOKEN", raising=False)
    monkeypatch.setattr("seqdsl.serving.server.run", lambda *_: pytest.fail("it started"))
    with pytest.raises(SeqdslError, match=message):
        serve.main([str(penguins_run), "--port", "0", *options])


def test_a_port_in_use_is_a_message(service, penguins_run):
    with pytest.raises(SeqdslError, match="another --port"):
        serve.main([str(penguins_run), "--port", service.url.rpartition(":")[2]])
