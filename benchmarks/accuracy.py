"""`seqdsl init` and `train` against boosted trees: python -m benchmarks.accuracy [SEEDS]"""

import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import OURS, publish, spell, timed
from benchmarks.tables import PROBLEMS, Problem
from seqdsl import Predictor, Table
from seqdsl.jobs.preparing import Request
from seqdsl.jobs.profiling import profile
from seqdsl.jobs.recipe import write_recipe
from seqdsl.spec.loading import read_spec

PAGE = "accuracy.md"


class Result(NamedTuple):
    error: float
    seconds: float
    more: dict[str, float]


def split(problem: Problem, frame: Any, seed: int) -> Any:
    strata = frame[problem.target] if problem.classifies else None
    return train_test_split(frame, test_size=0.2, random_state=seed, stratify=strata)


def error_of(problem: Problem, test: Any, answers: Any) -> float:
    return float(
        (log_loss if problem.classifies else root_mean_squared_error)(test[problem.target], answers)
    )


def ours(problem: Problem, train: Any, test: Any, seed: int) -> Result:
    """Timed from the CSV file to the exported model, profiling included."""
    with tempfile.TemporaryDirectory() as folder:
        source, file = Path(folder, "train.csv"), Path(folder, "model.onnx")
        train.to_csv(source, index=False)
        started = time.perf_counter()
        text = write_recipe(profile(Table(source, problem.target), None), str(source), "default")
        model, plan, material = Request(seed).prepare(read_spec(text))
        model.train(plan.replace(verbose=0), material)
        model.export(file)
        seconds, predictor = time.perf_counter() - started, Predictor(file)
    answers, records, truth = predictor.predict(test), test.to_dict("records"), test[problem.target]
    more = {"record": timed(lambda: list(map(predictor.predict_one, records))) / len(records)}
    if not problem.classifies:
        more["coverage"] = np.mean((answers["lower"] <= truth) & (truth <= answers["upper"]))
        return Result(error_of(problem, test, answers["prediction"]), seconds, more)
    error = error_of(problem, test, answers["probabilities"])
    model.learner().adjust(())
    plain = model.predict(test)
    more["calibration"] = error / error_of(problem, test, plain)
    return Result(error, seconds, more)


def catboost(classifies: bool, labels: list[str], x: Any, seed: int) -> tuple[Any, Any]:
    kind = CatBoostClassifier if classifies else CatBoostRegressor
    model = kind(cat_features=labels, random_seed=seed, verbose=0, allow_writing_files=False)
    return model, lambda x: x.fillna(dict.fromkeys(labels, "")).astype(
        dict.fromkeys(labels, object)
    )


def lightgbm(classifies: bool, labels: list[str], x: Any, seed: int) -> tuple[Any, Any]:
    model = (LGBMClassifier if classifies else LGBMRegressor)(random_state=seed, verbose=-1)
    return model, lambda x: x.astype(dict.fromkeys(labels, "category"))


def mlp(classifies: bool, labels: list[str], x: Any, seed: int) -> tuple[Any, Any]:
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), labels),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    regressor = TransformedTargetRegressor(
        MLPRegressor(random_state=seed), transformer=StandardScaler()
    )
    return make_pipeline(
        columns, MLPClassifier(random_state=seed) if classifies else regressor
    ), lambda x: x


def peer(make: Callable[..., tuple[Any, Any]]) -> Callable[[Problem, Any, Any, int], Result]:
    def run(problem: Problem, train: Any, test: Any, seed: int) -> Result:
        x, later = (part.drop(columns=problem.target) for part in (train, test))
        labels = list(x.select_dtypes(exclude="number"))
        model, encode = make(problem.classifies, labels, x, seed)
        seconds = timed(lambda: model.fit(encode(x), train[problem.target]))
        answers = (model.predict_proba if problem.classifies else model.predict)(encode(later))
        return Result(error_of(problem, test, answers), seconds, {})

    return run


CONTENDERS = {OURS: ours, "CatBoost": peer(catboost), "LightGBM": peer(lightgbm), "MLP": peer(mlp)}


def main(seeds: int) -> None:
    means: dict[str, dict[str, Result]] = {}
    sizes = {}
    for name, problem in PROBLEMS.items():
        frame = problem.frame()
        runs: dict[str, list[Result]] = {contender: [] for contender in CONTENDERS}
        for seed in range(seeds):
            for contender, run in CONTENDERS.items():
                runs[contender].append(run(problem, *split(problem, frame, seed), seed))
        means[name], sizes[name] = (
            {each: mean_of(results) for each, results in runs.items()},
            len(frame),
        )
        print(name, means[name], file=sys.stderr)
    report(means, sizes)


def mean_of(results: list[Result]) -> Result:
    errors, seconds, more = zip(*results, strict=True)
    others = {key: statistics.fmean(each[key] for each in more) for key in more[0]}
    return Result(statistics.fmean(errors), statistics.fmean(seconds), others)


def report(means: dict[str, dict[str, Result]], sizes: dict[str, int]) -> None:
    others = [name for name in CONTENDERS if name != "CatBoost"]
    ratios = {
        t: [each[name].error / each["CatBoost"].error for name in others]
        for t, each in means.items()
    }
    rows = [
        [table, f"{sizes[table]:,}", f"{each['CatBoost'].error:,.5g}"]
        + [f"{ratio:.3f}" for ratio in ratios[table]]
        + [spell(each[name].seconds) for name in (OURS, "CatBoost")]
        for table, each in means.items()
    ]
    columns = list(zip(*ratios.values(), strict=True))
    summaries = {
        "geometric mean": statistics.geometric_mean,
        "median": statistics.median,
        "worst": max,
    }
    rows += [
        [f"**{k}**", "", "", *(f"**{f(c):.3f}**" for c in columns), "", ""]
        for k, f in summaries.items()
    ]
    totals = [
        spell(sum(each[name].seconds for each in means.values())) for name in (OURS, "CatBoost")
    ]
    rows.append(["**total**", "", "", "", "", "", *(f"**{total}**" for total in totals)])
    headers = ["Table", "Rows", "CatBoost's error", *others, "seqdsl's time", "CatBoost's time"]
    publish(PAGE, "errors", headers, rows)
    forms = {"coverage": "{:.1%}".format, "calibration": "{:.3f}".format, "record": spell}
    extras = {table: each[OURS].more for table, each in means.items()}
    rows = [
        [t, *(form(x[k]) if k in x else "" for k, form in forms.items())] for t, x in extras.items()
    ]
    headers = ["Table", "90% intervals cover", "Log loss, calibrated over plain", "One record"]
    publish(PAGE, "uncertainty", headers, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
