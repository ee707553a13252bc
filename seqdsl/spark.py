"""Scores a Spark DataFrame. Its workers need numpy, pyarrow and onnxruntime, but no torch."""

import os
import pickle
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from seqdsl.extras import require

require("scoring on Spark", "spark", "cpu")

import pyarrow as pa  # noqa: E402
from pyspark.sql import DataFrame, functions  # noqa: E402
from pyspark.sql.pandas.types import from_arrow_schema  # noqa: E402

from seqdsl.errors import InputError  # noqa: E402
from seqdsl.runtime.cells import ArrowCells, ListCells  # noqa: E402
from seqdsl.runtime.predictor import Predictor  # noqa: E402
from seqdsl.runtime.records import Records, listed  # noqa: E402
from seqdsl.tables.answers import answer_table  # noqa: E402

__all__ = ["score"]


def score(
    frame: DataFrame,
    model: str | os.PathLike[str] | bytes,
    *,
    strict: bool = False,
    day_first: bool | None = None,
) -> DataFrame:
    """The frame with the columns that `seqdsl predict` writes added to it.

    `model` is read on the driver. `strict` refuses unseen labels and far-out numbers, and
    `day_first` says how dates in text are written, if not as training's were.
    """
    if not isinstance(frame, DataFrame):
        raise InputError("score takes a Spark DataFrame", "Predictor scores any other table")
    predictor = Predictor(model, threads=1, strict=strict)  # Spark gives a task one core.
    names = predictor.schema.features
    if not names:
        raise InputError("the model was fitted on arrays without names", "fit it on a DataFrame")
    # Each column stands for its own name, so that it is found as a file's would be.
    header = Records(frame.columns, [ListCells([name]) for name in frame.columns], "the DataFrame")
    inputs = [_column(cells.data[0]) for cells in header.select(names).values()]
    # A batch must not settle the order for itself: another might settle it otherwise.
    stated = {
        c.name: c.day_first if day_first is None else day_first for c in predictor.schema.numbers
    }
    place = Records(names, (), date_orders={k: v for k, v in stated.items() if v is not None})
    outputs = _answers(predictor, place, [pa.nulls(0)] * len(names)).schema
    if taken := {*map(str.casefold, frame.columns)} & {*map(str.casefold, outputs.names)}:
        raise InputError(f"the DataFrame already has {listed(sorted(taken))}", "rename or drop it")
    pickled = pickle.dumps(predictor)

    def answer(*columns: pa.Array) -> pa.Array:
        return _answers(_loaded(pickled), place, columns).to_struct_array().combine_chunks()

    scored = functions.arrow_udf(answer, from_arrow_schema(outputs))(*inputs)
    return frame.select("*", *(scored[name].alias(name) for name in outputs.names))


@lru_cache(maxsize=4)
def _loaded(pickled: bytes) -> Any:
    """A worker is sent the function anew for each task, but keeps this module."""
    return pickle.loads(pickled)


def _answers(predictor: Predictor, place: Records, columns: Sequence[Any]) -> Any:
    records = replace(place, columns=[*map(ArrowCells, columns)], date_orders={**place.date_orders})
    try:
        return answer_table(predictor.schema, predictor.predict(records), {})
    except InputError as error:  # A row's number in its batch would mislead.
        message = error.message.removeprefix(f"row {error.row}, ")
        raise InputError(message, error.help, column=error.column) from None


def _column(name: str) -> Any:
    """Quoted, since Spark would take a dot for a field of a struct."""
    return functions.col("`" + name.replace("`", "``") + "`")
