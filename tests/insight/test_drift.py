import json

import numpy as np
import pandas as pd
import pytest

from seqdsl import Category, Predictor, Table
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.insight.drift import measure_drift
from seqdsl.runtime.reader import RecordReader


def alarms(schema, *frames, threshold=0.1):
    _, columns = measure_drift(schema, map(RecordReader(schema).read, frames), threshold)
    return {column.name: column.drifted for column in columns if column.drifted}


def fitted(frame, **options):
    return load_table(Table(frame, "y", **options), Order(["number"], seed=0)).schema


@pytest.mark.parametrize("training_rows", [40, 2000])
@pytest.mark.parametrize("rows", [1, 5, 30, 300])
def test_samples_of_the_training_distribution_raise_no_alarm(draw, training_rows, rows):
    schema = fitted(draw(training_rows, 0))
    assert not any(alarms(schema, draw(rows, seed), threshold=0) for seed in range(1, 30))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"strong": lambda f: f.strong + 0.7}, {"strong": ["shift"]}),
        ({"weak": lambda f: f.weak * 10}, {"weak": ["shift"]}),
        ({"steps": lambda f: f.steps.replace(0.1, -1)}, {"steps": ["shift"]}),
        ({"steps": lambda f: f.steps.astype("float32")}, {}),
        ({"weak": lambda f: f.weak.where(f.index % 4 > 0)}, {"weak": ["missing"]}),
        ({"weak": np.nan}, {"weak": ["missing"]}),
        ({"colour": lambda f: f.colour.replace("red", "blue")}, {"colour": ["shift"]}),
        ({"colour": lambda f: f.colour.where(f.index % 4 > 0, "pink")}, {"colour": ["unseen"]}),
        ({"colour": lambda f: f.colour.str.upper()}, {}),
    ],
)
def test_a_change_is_found_in_its_own_column(linear, draw, change, expected):
    frame = draw(400, 1).assign(**change)
    assert alarms(Predictor(linear).schema, frame[:150], frame[150:]) == expected


def test_many_small_labels_raise_no_alarm():
    def draw(seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame({"zip": rng.integers(2000, size=10_000), "y": rng.random(10_000)})

    schema = fitted(draw(0), columns={"zip": Category()})
    assert not alarms(schema, draw(1))
    assert alarms(schema, draw(1).assign(zip=schema.categories[0].labels[7])) == {"zip": ["shift"]}


def test_later_dates_are_no_drift():
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=400), "y": np.arange(400) / 7})
    assert not alarms(fitted(frame[:200]), frame[200:])


def test_the_exit_status_follows_the_threshold(cli, linear, draw, tmp_path):
    frame = draw(1000, 1).drop(columns="y")
    frame.assign(weak=frame.weak + 1).to_csv(file := tmp_path / "new.csv", index=False)
    assert "Drift in 'weak'" in cli("drift", linear, file, status=1).stdout
    found = json.loads(cli("drift", linear, file, "--threshold", 0.5, "--json").stdout)
    assert (found["rows"], found["drifted"]) == (1000, [])
    assert found["columns"][1]["shift"] == pytest.approx(0.38, abs=0.05)
    cli("drift", linear, file, "--threshold", "nan", status=2)
    frame.drop(columns="weak").to_csv(file, index=False)
    assert "no column 'weak'" in cli("drift", linear, file, status=2).stderr
