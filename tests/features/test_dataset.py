import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from seqdsl.data import Category, Number, Table
from seqdsl.errors import DeclarationError, InputError
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.features.graph import encode, read_records
from seqdsl.features.splits import split_rows
from seqdsl.runtime.schema import Schema
from tests.runtime.linear import fitted

PENGUINS = Path(__file__).parents[2] / "specs/data/penguins.csv"


def with_target(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(y=np.arange(len(frame)) % 2)


def encoded(schema, **columns):
    return encode(schema, read_records(schema, columns))[0].ravel().tolist()


def test_statistics_come_from_training_rows_alone():
    dataset = fitted(PENGUINS, "species", test_split=0.25)
    train = dataset.splits["train"]
    mass = next(column for column in dataset.schema.numbers if column.name == "body_mass_g")
    values = train.feeds["body_mass_g"]
    assert (len(train), len(dataset.splits["test"])) == (258, 86)
    assert (mass.fill, mass.center) == (np.nanmedian(values), pytest.approx(np.nanmean(values)))
    assert mass.spread == pytest.approx(np.nanstd(values))
    assert Schema.from_json(json.loads(json.dumps(dataset.schema.to_json()))) == dataset.schema


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ("none", [1, 10, 100, 10]),
        ("robust", [-9 / 49.5, 0, 90 / 49.5, 0]),
        ("log", [-(1.5**0.5), 0, 1.5**0.5, 0]),
    ],
)
def test_scales_and_missing_codes_are_in_the_graph(scale, expected):
    frame = with_target(x=[1.0, 10, 100, -99])
    dataset = fitted(frame, "y", columns={"x": Number(scale)}, missing={"x": "-99.0"})
    rows = dataset.splits["train"]
    rows.feeds["x"] = frame.x.to_numpy()
    assert_allclose(encode(dataset.schema, rows)[0].ravel(), expected, atol=1e-6)
    assert np.isfinite(encoded(dataset.schema, x=[1e308, -1e308, 0])).all()
    assert encoded(dataset.schema, x=[]) == []


def test_slots_are_labels_then_missing_then_rare():
    schema = fitted(with_target(c=["b", "a", " A", "b", "b", None, "Smith", "Jones"]), "y").schema
    (column,) = schema.categories
    assert column.shares == (2 / 8, 3 / 8, 1 / 8, 2 / 8)
    assert encoded(schema, c=["a", "B ", "", np.nan, "Smith", "new"]) == [0, 1, 2, 2, 3, 3]
    assert "Smith" not in str(schema)


def test_without_a_rare_slot_unseen_labels_get_the_average():
    schema = fitted(with_target(c=list("aabb")), "y").schema
    assert encoded(schema, c=["b", "new", None]) == [1, 2, 2]


def test_many_labels_are_embedded():
    frame = with_target(many=[f"l{i}" for i in range(33)] * 5, few=list("abc") * 55)
    assert fitted(frame, "y").schema.width == 16 + 3
    assert fitted(frame, "y", columns={"few": Category(dimensions=2)}).schema.width == 16 + 2


def test_a_label_is_the_same_however_it_arrives():
    codes = fitted(with_target(c=["007", "012"] * 2), "y").schema
    assert encoded(codes, c=["012", 7, 12.0, "12", "0012"]) == [1, 0, 1, 1, 2]
    numbered = fitted(with_target(c=[3.0, 4.0] * 2), "y", columns={"c": Category()}).schema
    assert encoded(numbered, c=[3, "4", "3.0", "yes"]) == [0, 1, 0, 2]
    truths = fitted(with_target(c=[True, False] * 2), "y").schema
    assert encoded(truths, c=["TRUE", "no", 1, False]) == [1, 0, 1, 0]


def test_na_is_a_label_apart_from_gaps_and_agrees_with_pandas_without_them():
    with_gaps = fitted(with_target(c=["NA", "ZA", ""] * 2), "y").schema
    assert encoded(with_gaps, c=["NA", "ZA", None]) == [0, 1, 2]
    without = fitted(with_target(c=["NA", "ZA"] * 2), "y").schema
    assert encoded(without, c=["NA", np.nan, "ZA", "BW"]) == [1, 1, 0, 2]


def test_useless_columns_are_left_out_aloud():
    rows = np.arange(40)
    frame = with_target(
        n=rows + 1,
        CustomerId=rows * 7,
        name=[f"person {row}" for row in rows],
        same=1,
        salary=rows * 7,
    )
    dataset = fitted(frame, "y")
    assert dataset.schema.features == ("salary",)
    assert all(repr(name) in str(dataset.notes) for name in frame.columns[:4])
    assert fitted(frame, "y", columns={"n": Number()}).schema.features == ("n", "salary")


def test_a_stray_word_is_pointed_out():
    frame = with_target(x=[*map(str, range(50)), "lots"])
    with pytest.raises(InputError, match=r"row 51, column 'x': 'lots'.*\n.*missing=\['lots'\]"):
        fitted(frame, "y")
    assert fitted(frame, "y", missing=["lots"]).schema.numbers[0].missing_count == 1
    assert fitted(with_target(x=["0", "1", "2", "3+"] * 9), "y").schema.width == 4


@pytest.mark.parametrize(
    ("values", "arguments", "classes", "truths"),
    [
        (["10", "9.0", "", "9"], {}, (9, 10), [1, 0, 0]),
        (["1", "0", "-", "1"], {}, (0, 1), [1, 0, 1]),
        (["+", "-", "", "+"], {}, ("+", "-"), [0, 1, 0]),
        (["TRUE", "false", "NA", "true"], {}, (False, True), [1, 0, 1]),
        (["None", "Mild", "NA", " Mild"], {}, ("Mild", "None"), [1, 0, 0]),
        (["NA", "EU", "EU", "?"], {}, ("EU", "NA"), [1, 0, 0]),
        (
            ["ill", "well", "ill.", "ill"],
            {"labels": {"ill.": "ill"}, "positive": "ill"},
            ("well", "ill"),
            [1, 0, 1, 1],
        ),
    ],
)
def test_classes(values, arguments, classes, truths):
    dataset = fitted(pd.DataFrame({"x": [1.5, 2, 3, 4], "y": values}), "y", **arguments)
    assert repr(dataset.schema.targets[0].classes) == repr(classes)
    assert dataset.splits["train"].truths[0].tolist() == truths


def test_number_targets_stay_in_their_units():
    frame = pd.DataFrame({"x": [1.5, 2.5], "y": [0, np.e**2 - 1]})
    assert fitted(frame, "y", "unscaled_number").schema.targets[0].spread == 1
    dataset = fitted(frame, "y", "number", columns={"y": Number("log")})
    (target,) = dataset.schema.targets
    assert_allclose((target.center, target.spread, target.log_offset), (1, 1, 1))
    assert_array_equal(dataset.splits["train"].truths[0], frame.y)


@pytest.mark.parametrize(
    ("target", "task", "arguments", "problems"),
    [
        ("specis", "classes", {"drop": [99]}, {"target": "did you mean 'species'", "drop": "99"}),
        ("species", "number", {"missing": {"x": 0}}, {"target": "labels", "missing": "'x'"}),
        ("bill_depth_mm", "classes", {}, {"target": "mse"}),
        ("sex", "classes", {"labels": {"male": "female"}}, {"target": "only the class"}),
        ("island", "classes", {"labels": {"Dream": "BISCOE"}}, {"target": "labels="}),
        ("sex", "classes", {"positive": "x"}, {"positive": "'female', 'male'"}),
        ("year", "classes", {"missing": 2007}, {"missing": "is a class"}),
        ("sex", "classes", {"names": ["sex"]}, {"names": "1 names for 8"}),
    ],
)
def test_every_mistake_names_its_argument(target, task, arguments, problems):
    with pytest.raises(DeclarationError) as caught:
        fitted(PENGUINS, target, task, **arguments)
    found = {
        problem.argument: f"{problem.message} {problem.help}" for problem in caught.value.problems
    }
    assert found.keys() == problems.keys()
    assert all(words in found[argument] for argument, words in problems.items())


def test_an_earlier_schema_is_not_fitted_again():
    schema = fitted(PENGUINS, "species").schema
    gentoos = pd.read_csv(PENGUINS).query("species == 'Gentoo'")
    dataset = load_table(
        Table(gentoos, target="species"), Order(["classes"], seed=0, schema=schema)
    )
    assert dataset.schema is schema
    assert set(dataset.splits["train"].truths[0]) == {2}
    with pytest.raises(InputError, match="no class 'Emperor'"):
        table = Table(gentoos.assign(species="Emperor"), target="species")
        load_table(table, Order(["classes"], seed=0, schema=schema))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 60), min_size=2, max_size=5), st.floats(0.05, 0.4), st.integers(0, 9)
)
def test_splits_are_whole_stratified_and_seeded(sizes, share, seed):
    strata = np.repeat(np.arange(len(sizes) + 1), [*sizes, 20])
    rows = np.arange(len(strata))
    splits = split_rows(rows, strata, {"test": share, "validation": 0.1}, seed)
    assert sorted(np.concatenate(list(splits.values()))) == rows.tolist()
    assert set(strata[splits["train"]]) == set(strata)
    tested = np.bincount(strata[splits["test"]], minlength=len(sizes) + 1)
    assert_allclose(tested, np.bincount(strata) * share, atol=2)
    assert_array_equal(splits["test"], split_rows(rows, strata, {"test": share}, seed)["test"])


def test_loading_imports_nothing_heavy():
    script = f"""
import sys
from seqdsl.data import Table
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
load_table(Table({str(PENGUINS)!r}, target="species"), Order(["classes"], seed=0))
assert not {{"torch", "onnx", "onnxruntime", "pandas"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("file", "target", "task", "rows", "numbers", "categories"),
    [
        ("Churn_Modelling.csv", "Exited", "classes", 10000, 8, 3),
        ("pima-indians-diabetes.csv", -1, "classes", 768, 8, 0),
        ("iris_r.csv", "Species", "classes", 150, 4, 0),
        ("adult-train.csv", -1, "classes", 32561, 6, 8),
        ("california-housing.csv", "median_house_value", "number", 20640, 8, 1),
        ("diamonds.csv", "price", "number", 53940, 6, 3),
        ("titanic.csv", "Survived", "classes", 891, 5, 2),
        ("bank.csv", "y", "classes", 4521, 7, 9),
        ("ames-train.csv", "SalePrice", "number", 1460, 36, 43),
        ("bike-hour.csv", "cnt", "number", 17379, 15, 0),
        ("letter-recognition.data", 0, "classes", 20000, 16, 0),
        ("mammography.csv", -1, "classes", 11183, 6, 0),
        ("ENB2012_data.xlsx", ["Y1", "Y2"], "number", 768, 8, 0),
        ("AirQualityUCI.csv", -1, "number", 9357, 13, 1),
    ],
)
def test_public_tables_load_as_they_are(shared_data, file, target, task, rows, numbers, categories):
    dataset = fitted(shared_data / file, target, task)
    schema = dataset.schema
    assert len(dataset.splits["train"]) == rows
    assert (len(schema.numbers), len(schema.categories)) == (numbers, categories)


@pytest.mark.parametrize(
    ("file", "target", "header"),
    [("ames-train.csv", "SalePrice", 0), ("adult-train.csv", 0, None)],
)
def test_a_default_dataframe_encodes_as_its_file(shared_data, file, target, header):
    dataset = fitted(shared_data / file, target, "number")
    frame = pd.read_csv(shared_data / file, header=header).drop(columns=target)
    from_frame = encode(dataset.schema, read_records(dataset.schema, frame))
    for found, expected in zip(
        from_frame, encode(dataset.schema, dataset.splits["train"]), strict=True
    ):
        assert_array_equal(found, expected)


def test_a_test_file_with_other_labels_is_pointed_out(shared_data):
    with pytest.raises(InputError, match=r"labels=\{'<=50K\.': '<=50K', '>50K\.': '>50K'\}"):
        fitted(shared_data / "adult-train.csv", -1, test=str(shared_data / "adult-test.csv"))
