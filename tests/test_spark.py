"""On a real local Spark, which these tests start."""

import os
import sys

import numpy as np
import pandas as pd
import pytest

from seqdsl import *
from seqdsl.errors import InputError
from tests.processes import PENGUINS

pytestmark = pytest.mark.spark

SPY = """
import os, sys
from pathlib import Path
from seqdsl.runtime.predictor import Predictor

def load(*arguments, load=Predictor.__init__, **options):
    load(*arguments, **options)
    with Path(__file__).with_name("loads").open("a") as file:
        print(os.getpid(), "torch" in sys.modules, file=file)

Predictor.__init__ = load
"""


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    """A folder whose code every worker runs first."""
    (folder := tmp_path_factory.mktemp("spy")).joinpath("sitecustomize.py").write_text(SPY)
    return folder


@pytest.fixture(scope="module")
def spark(spy):
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": False,
        "spark.sql.execution.arrow.maxRecordsPerBatch": 50,
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(spy / "warehouse"),
        "spark.executorEnv.PYTHONPATH": str(spy),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def score(*arguments, **options):
    from seqdsl.spark import score

    return score(*arguments, **options)


@pytest.mark.parametrize("typed", [False, True], ids=["text", "inferred types"])
def test_it_adds_the_answers_of_a_predictor(typed, spark, penguins_run):
    frame = spark.read.csv(str(PENGUINS), header=True, inferSchema=typed, nullValue="NA" * typed)
    frame = frame.withColumnRenamed("bill_length_mm", "Bill.Length mm").repartition(3)
    scored, predictor = score(frame, penguins_run).toPandas(), Predictor(penguins_run)
    shares = [f"probability_{label}" for label in predictor.classes]
    assert (list(scored), len(scored)) == ([*frame.columns, "prediction", *shares], 344)
    expected = predictor.predict(scored[frame.columns])
    assert list(scored.prediction) == list(expected["prediction"])
    np.testing.assert_allclose(scored[shares], expected["probabilities"], atol=1e-6)
    assert score(frame.limit(0), penguins_run).count() == 0


def test_each_worker_loads_one_predictor_and_no_torch(spark, spy, penguins_run):
    frame = spark.read.csv(str(PENGUINS), header=True).repartition(12)
    (spy / "loads").write_text("")
    # Strict, so that it is not the Predictor that other tests have left in the workers.
    assert len(score(frame, penguins_run, strict=True).collect()) == 344
    loads = (spy / "loads").read_text().splitlines()
    assert 1 <= len(loads) == len(set(loads)) < 6
    assert all(line.endswith("False") for line in loads)


def test_dates_decimals_and_intervals(spark, tmp_path):
    days = pd.date_range("2024-01-01", periods=300, freq="17h", tz="UTC")
    sales = pd.DataFrame(
        {"at": days, "day": days.strftime("%d/%m/%Y"), "price": np.arange(300) % 7 / 4}
    )
    model = Sequential([Dense(4, "relu"), Dense(1)])
    model.compile("adam", "mse")
    table = Table(sales.assign(sold=np.arange(300.0)), "sold")
    model.fit(table, validation_split=0.3, intervals=0.8, verbose=0)
    model.export(file := tmp_path / "a.onnx")
    frame = spark.createDataFrame(sales)
    frame = frame.withColumn("price", frame.price.cast("decimal(6,2)"))
    scored = score(frame, file.read_bytes()).toPandas()
    for name, values in Predictor(file).predict(sales).items():
        np.testing.assert_allclose(scored[name], values, rtol=1e-5)
    other = spark.createDataFrame(sales.assign(day=days.strftime("%m/%d/%Y")))
    with pytest.raises(Exception, match=r"column 'day': .* does not have the day first"):
        score(other, file).collect()
    stated = score(other, file, day_first=False).toPandas()
    np.testing.assert_allclose(stated.prediction, scored.prediction, rtol=1e-5)


def test_wrong_columns_are_refused_on_the_driver(spark, penguins_run):
    frame = spark.read.csv(str(PENGUINS), header=True)
    with pytest.raises(InputError, match="there is no column 'island'"):
        score(frame.drop("island"), penguins_run)
    with pytest.raises(InputError, match="already has 'prediction'"):
        score(score(frame, penguins_run), penguins_run)
