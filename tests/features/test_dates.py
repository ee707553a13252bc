import json
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqdsl import *
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.features.splits import Fold
from seqdsl.runtime.dates import moments
from seqdsl.runtime.sessions import onnxruntime
from seqdsl.tables import delimited

DAYS = pd.date_range("2021-01-01", periods=800)
SALES = pd.DataFrame({"day": DAYS, "sales": 100 + np.arange(800) / 10 + 50 * (DAYS.weekday >= 5)})
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y/%m/%d %H:%M:%S",
    "%d.%m.%Y %H.%M.%S",
    "%d/%m/%y, %I:%M:%S %p",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y %H:%M:%S",
    "%d-%b-%Y %H:%M:%S.000",
]


@settings(derandomize=True, deadline=None)
@given(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)), st.sampled_from(SPELLINGS))
def test_a_moment_reads_alike_in_every_spelling(moment, spelling):
    moment = moment.replace(microsecond=0, tzinfo=UTC)
    zoned = moment.astimezone(timezone(timedelta(hours=-5, minutes=-30)))
    forms = (moment.strftime(spelling), zoned.isoformat(), zoned, pd.Timestamp(moment))
    assert {moments(form)[True] for form in forms} == {moment.timestamp()}


@pytest.mark.parametrize(
    "value", ["2024-03", "Mar 2024", 20240301, date(2024, 3, 1), np.datetime64("2024-03-01")]
)
def test_months_compact_dates_and_objects_are_dates(value):
    assert moments(value)[False] == datetime(2024, 3, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("number", [45352, "45352.0", *(1709251200 * 1000**n for n in range(4))])
def test_the_size_of_a_number_tells_how_it_counts_time(number):
    assert moments(number)[False] == datetime(2024, 3, 1, tzinfo=UTC).timestamp()


def test_a_year_alone_is_not_a_time_in_1970():
    assert moments(2024) == {}


@pytest.fixture(scope="module")
def sales_run(tmp_path_factory):
    utils.set_random_seed(0)
    folder = tmp_path_factory.mktemp("sales")
    SALES.to_csv(folder / "sales.csv", index=False)
    model = Sequential([Dense(16, "relu"), Dense(1)])
    model.compile(Adam(0.01), "mse")
    model.fit(
        Table(folder / "sales.csv", "sales", order_by="day", test_split=0.05), epochs=40, verbose=0
    )
    model.save(folder)
    return folder


def test_the_trend_and_the_weekend_are_learnt_and_carry_into_later_rows(sales_run):
    assert Predictor(sales_run).metadata.metrics["test"]["rmse"] < 4


def test_a_file_a_frame_a_record_and_bare_onnxruntime_agree(sales_run, cli):
    predictor, text = Predictor(sales_run), pd.read_csv(sales_run / "sales.csv")
    session = onnxruntime.InferenceSession(sales_run / "model.onnx")
    (bare,) = session.run(None, {"day": DAYS.to_numpy("datetime64[s]").astype(float)})
    printed = json.loads(cli("predict", sales_run, sales_run / "sales.csv", "--json").stdout)
    for answers in (
        [row["prediction"] for row in printed],
        predictor.predict(text)["prediction"],
        predictor.predict(SALES)["prediction"],
        predictor.predict({"day": DAYS.strftime("%m/%d/%Y")})["prediction"],
        [predictor.predict_one(row)["prediction"] for row in text.to_dict("records")],
    ):
        np.testing.assert_allclose(answers, bare, rtol=1e-6)
    assert np.isfinite(predictor.predict({"day": [None, 1e300]})["prediction"]).all()


def test_day_and_month_are_never_guessed(sales_run, cli, tmp_path):
    frame = pd.DataFrame({"day": ["01/02/2024", "03/02/2024"], "y": [1, 2]})
    with pytest.raises(InputError, match=r"row 1, column 'day'.*day or the month first"):
        load_table(Table(frame, "y"), Order(["number"], seed=0))
    stated = load_table(
        Table(frame, "y", columns={"day": Date(day_first=True)}), Order(["number"], seed=0)
    )
    assert np.diff(stated.splits["train"].feeds["day"]) == 2 * 86_400
    with pytest.raises(InputError, match="day or the month first"):
        Predictor(sales_run).predict_one({"day": "01/02/2022"})
    (tmp_path / "a.csv").write_text("day\n01/02/2022\n")
    printed = cli("predict", sales_run, tmp_path / "a.csv", "--month-first").stdout
    assert (
        float(printed.split()[1])
        == Predictor(sales_run).predict_one({"day": "2022-01-02"})["prediction"]
    )


def test_an_order_that_one_batch_shows_holds_for_the_whole_file(
    sales_run, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 100)
    (tmp_path / "a.csv").write_text("day\n13/02/2022\n" + "01/02/2022\n" * 500)
    assert len(set(cli("predict", sales_run, tmp_path / "a.csv").stdout.split()[2:])) == 1
    (tmp_path / "a.csv").write_text("day\n13/02/2022\n" + "01/02/2022\n" * 500 + "02/13/2022\n")
    assert "row 502" in cli("predict", sales_run, tmp_path / "a.csv", status=2).stderr


@pytest.mark.parametrize("fold", [None, Fold(0, 3), Fold(2, 3)])
@pytest.mark.parametrize("role", ["order_by", "group_by"])
def test_no_split_parts_equal_keys(role, fold):
    keys = np.random.default_rng(0).integers(40, size=500)
    frame = pd.DataFrame({"key": keys, "x": keys + 0.5, "y": np.arange(500)})
    table = Table(frame, "y", test_split=0.2, **{role: "key"})
    dataset = load_table(table, Order(["number"], seed=0, validation_split=0.2, fold=fold))
    train, validation, test = (
        dataset.splits[s].feeds["x"] for s in ("train", "validation", "test")
    )
    assert len({*train, *validation, *test}) == sum(map(len, map(set, (train, validation, test))))
    assert (train.max() < validation.min() <= validation.max() < test.min()) == (role == "order_by")
    assert ("key" in dataset.schema.features) == (role == "order_by")
    assert 80 <= len(test) <= 150


def test_shuffling_a_table_with_dates_is_remarked_on():
    notes = load_table(Table(SALES, "sales", test_split=0.2), Order(["number"], seed=0)).notes
    assert "order_by='day'" in notes[0]
