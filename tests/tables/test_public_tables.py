"""Real tables, as they are, through the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from tests.processes import SPECS

BINARY = 'Dense(1, "sigmoid")', "binary_crossentropy"
NUMBER = "Dense(1)", "mse"
TABLES = {
    "AirQualityUCI.csv": (9357, 'target="C6H6(GT)", missing=[-200]', *NUMBER),
    "Churn_Modelling.csv": (10_000, 'target="Exited"', *BINARY),
    "ENB2012_data.xlsx": (768, 'target=["Y1", "Y2"]', "Dense(2)", "mse"),
    "adult-test.csv": (16_281, "target=-1", *BINARY),
    "adult-train.csv": (32_561, "target=-1", *BINARY),
    "ames-train.csv": (1460, 'target="SalePrice"', *NUMBER),
    "bank.csv": (4521, 'target="y"', *BINARY),
    "bike-hour.csv": (17_379, 'target="cnt"', *NUMBER),
    "california-housing.csv": (20_640, 'target="median_house_value"', *NUMBER),
    "diamonds.csv": (53_940, 'target="price"', *NUMBER),
    "iris_r.csv": (150, 'target="Species"', 'Dense(3, "softmax")', "categorical_crossentropy"),
    "letter-recognition.data": (
        20_000,
        "target=0",
        'Dense(26, "softmax")',
        "sparse_categorical_crossentropy",
    ),
    "mammography.csv": (11_183, "target=-1", *BINARY),
    "pima-indians-diabetes.csv": (768, "target=-1", *BINARY),
    "titanic.csv": (891, 'target="Survived"', *BINARY),
}


def spec_in(folder, arguments, last_layer, loss):
    (path := folder / "spec.seq").write_text(
        f"model = Sequential([{last_layer}])\n"
        f'model.compile("adam", "{loss}")\n'
        f"model.fit(Table({arguments}), epochs=1, batch_size=512)\n"
    )
    return path


@pytest.mark.parametrize("name", TABLES)
def test_a_table_trains_and_scores_as_it_is(name, cli, shared_data, tmp_path):
    (rows, *parts), table, run = TABLES[name], shared_data / name, tmp_path / "run"
    trained = cli("train", spec_in(tmp_path, *parts), "--data", table, "--out", run, "--json")
    answers = pd.read_csv(io.StringIO(cli("predict", run, table).stdout))
    assert len(answers) == rows
    assert answers.notna().all(axis=None)
    in_training = json.loads(trained.stdout)["metrics"]["train"]
    for metric, value in json.loads(cli("evaluate", run, table, "--json").stdout).items():
        np.testing.assert_allclose(value, in_training[metric], rtol=1e-4, err_msg=metric)


def test_labels_with_a_full_stop_are_pointed_out_with_their_remedy(cli, shared_data, tmp_path):
    train, test, run = (
        shared_data / "adult-train.csv",
        shared_data / "adult-test.csv",
        tmp_path / "r",
    )
    table = f"{str(train)!r}, target=-1, test={str(test)!r}"
    remedy = "labels={'<=50K.': '<=50K', '>50K.': '>50K'}"
    assert remedy in cli("train", spec_in(tmp_path, table, *BINARY), "--out", run, status=2).stderr
    mended = cli("train", spec_in(tmp_path, f"{table}, {remedy}", *BINARY), "--out", run, "--json")

    plain = spec_in(tmp_path, f"{str(train)!r}, target=-1", *BINARY)
    cli("train", plain, "--out", run, "--force")
    refusal = cli("evaluate", run, test, status=2).stderr
    assert "--label '<=50K.' '<=50K' --label '>50K.' '>50K'" in refusal
    renames = "--label", "<=50K.", "<=50K", "--label", ">50K.", ">50K"
    accuracy = json.loads(cli("evaluate", run, test, "--json", *renames).stdout)["accuracy"]
    assert accuracy == json.loads(mended.stdout)["metrics"]["test"]["accuracy"] > 0.5


def test_two_commands_give_the_ames_submission(cli, shared_data, tmp_path):
    run, output = tmp_path / "run", tmp_path / "submission.csv"
    data = "--data", shared_data / "ames-train.csv"
    trained = cli("train", SPECS / "ames.seq", *data, "--out", run, "--json")
    test = shared_data / "ames-test.csv"
    cli("predict", run, test, "--keep", "Id", "--as", "SalePrice", "-o", output)
    submission = pd.read_csv(output)
    assert list(submission) == ["Id", "SalePrice"]
    assert submission.Id.tolist() == list(range(1461, 2920))
    assert submission.SalePrice.between(20_000, 1_500_000).all()
    assert json.loads(trained.stdout)["metrics"]["validation"]["r2"] > 0.8


def test_names_and_ids_stay_out_of_the_exported_file(cli, shared_data, tmp_path):
    table = shared_data / "titanic.csv"
    kept = 'target="Survived", columns={"Name": Category(), "Ticket": Category()}'
    cli("train", spec_in(tmp_path, kept, *BINARY), "--data", table, "--out", tmp_path / "run")
    exported, frame = (tmp_path / "run/model.onnx").read_bytes(), pd.read_csv(table)
    tickets = frame.Ticket.value_counts()
    rare = [*frame.Name, *(ticket for ticket in tickets[tickets < 5].index if " " in ticket)]
    assert [text for text in rare if text.encode() in exported] == []
    assert b"CA 2144" in exported
