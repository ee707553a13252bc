"""Scores churn rows on a local Spark, beside a pandas UDF: python -m benchmarks.spark"""

import os
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession, functions

from benchmarks.harness import DATA, OURS, ROOT, lead, publish, python, race, spell, timed
from seqdsl.spark import score

FILES, COPIES = 10, 100
ANSWERS = "prediction long, probability_0 double, probability_1 double"


def with_pandas_udf(frame: Any, pipeline: Any) -> Any:
    """As Spark's guide has it: a broadcast model, and only the columns that it reads."""
    shared = frame.sparkSession.sparkContext.broadcast(pipeline)

    @functions.pandas_udf(ANSWERS)
    def answer(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            no, yes = shared.value.predict_proba(batch).T
            yield pd.DataFrame(
                {"prediction": (yes > no) * 1, "probability_0": no, "probability_1": yes}
            )

    inputs = functions.struct(*map(str, pipeline.feature_names_in_))
    return frame.withColumn("answers", answer(inputs)).select(*frame.columns, "answers.*")


def with_no_model(frame: Any, names: list[str]) -> Any:
    """What Spark itself spends, to send these columns to Python and take three back."""

    def answer(*columns: pa.Array) -> pa.Array:
        zeros = pa.repeat(0.0, len(columns[0]))
        arrays = [zeros.cast("int64"), zeros, zeros]
        return pa.StructArray.from_arrays(arrays, [each.split()[0] for each in ANSWERS.split(",")])

    answers = functions.arrow_udf(answer, ANSWERS)(*names)
    return frame.withColumn("answers", answers).select(*frame.columns, "answers.*")


def consume(scored: Any) -> float:
    return timed(lambda: scored.agg(*map(functions.sum, scored.columns[-3:])).collect())


def main(folder: Path) -> None:
    from benchmarks.scoring_peer import fit_pipeline

    table = DATA / "Churn_Modelling.csv"
    python("-m", "seqdsl", "train", ROOT / "specs/churn.seq", "--data", table, "--out", folder)
    churn = pd.read_csv(table)
    (folder / "rows").mkdir()
    for number in range(FILES):
        pd.concat([churn] * COPIES).to_parquet(folder / f"rows/{number}.parquet", index=False)
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", False).getOrCreate()
    frame, pipeline = spark.read.parquet(str(folder / "rows")), fit_pipeline(churn)[0]
    plans = {
        OURS: score(frame, folder),
        "scikit-learn in a pandas UDF": with_pandas_udf(frame, pipeline),
        "ceiling: a UDF that does nothing": with_no_model(frame, list(pipeline.feature_names_in_)),
    }
    for scored in plans.values():  # Starts the workers, and lets the JVM compile.
        consume(scored)
    seconds = race({name: partial(consume, scored) for name, scored in plans.items()}, 3)
    spark.stop()
    row = [f"{FILES * COPIES * len(churn):,}", *map(spell, seconds.values()), lead(seconds)]
    publish("scaling.md", "spark", ["Rows", *seconds, "Lead"], [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]  # For the workers, as the harness does for its processes.
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
