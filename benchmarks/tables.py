"""The tables of the accuracy benchmark, as clean DataFrames that every contender gets alike."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sklearn import datasets

from benchmarks.harness import DATA


class Problem(NamedTuple):
    read: Callable[[], Any]
    target: str
    classifies: bool
    drop: tuple[str, ...] = ()
    """Identifiers, free text and leaks, which no contender should have to find."""

    def frame(self) -> Any:
        frame = self.read().rename(
            columns=lambda name: f"c{name}" if isinstance(name, int) else name
        )
        return frame.drop(columns=list(self.drop)).dropna(subset=self.target)


def _csv(name: str, **options: Any) -> Callable[[], Any]:
    return partial(pd.read_csv, DATA / name, **options)


def _shipped(load: Callable[..., Any]) -> Callable[[], Any]:
    return lambda: load(as_frame=True).frame


_AIR = {"sep": ";", "decimal": ",", "na_values": ["-200", "-200,0"], "usecols": range(15)}
PROBLEMS = {
    "adult": Problem(_csv("adult-train.csv", header=None, skipinitialspace=True), "c14", True),
    "bank": Problem(_csv("bank.csv", sep=";"), "y", True),
    "breast cancer": Problem(_shipped(datasets.load_breast_cancer), "target", True),
    "churn": Problem(
        _csv("Churn_Modelling.csv"), "Exited", True, ("RowNumber", "CustomerId", "Surname")
    ),
    "digits": Problem(_shipped(datasets.load_digits), "target", True),
    "letter": Problem(_csv("letter-recognition.data", header=None), "c0", True),
    "mammography": Problem(_csv("mammography.csv", header=None, quotechar="'"), "c6", True),
    "pima": Problem(_csv("pima-indians-diabetes.csv", header=None), "c8", True),
    "titanic": Problem(
        _csv("titanic.csv"), "Survived", True, ("PassengerId", "Name", "Ticket", "Cabin")
    ),
    "air quality": Problem(_csv("AirQualityUCI.csv", **_AIR), "CO(GT)", False, ("Date",)),
    "ames": Problem(_csv("ames-train.csv"), "SalePrice", False, ("Id",)),
    "bike": Problem(
        _csv("bike-hour.csv"), "cnt", False, ("instant", "dteday", "casual", "registered")
    ),
    "california": Problem(_csv("california-housing.csv"), "median_house_value", False),
    "diabetes": Problem(_shipped(datasets.load_diabetes), "target", False),
    "diamonds": Problem(_csv("diamonds.csv"), "price", False),
    "energy": Problem(
        partial(pd.read_excel, DATA / "ENB2012_data.xlsx", usecols=range(10)), "Y1", False, ("Y2",)
    ),
}
