"""Files that no one meant to write give answers or a message."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table

from tests.fuzzing import check_table_file
from tests.processes import PENGUINS

FRAME = pd.read_csv(PENGUINS)[:2]
PIECES = [*',;\t "\n\r[]{}:\0', "a", "y", "1", "1,5", "01/02/2024", "NA", '"\\ud800"', "é"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_is_a_table_or_a_message(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "odd").write_bytes(text.encode())
    check_table_file(path)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pa.array([2**62] * 2, pa.timestamp("ms")), "is not a number"),
        (pa.array([b"\xff"] * 2).view(pa.string()), "not a whole Parquet file"),
    ],
)
def test_values_that_python_cannot_hold(column, message, cli, penguins_run, tmp_path):
    table = pa.Table.from_pandas(FRAME.drop(columns="body_mass_g"))
    write_table(table.append_column("body_mass_g", column), path := tmp_path / "a.parquet")
    assert message in cli("predict", penguins_run, path, status=2).stderr


def test_kept_values_that_the_output_cannot_hold(cli, penguins_run, tmp_path):
    moment = pd.Timestamp("2024-03-01", tz="UTC")
    FRAME.assign(at=moment, size=[1.5, float("inf")]).to_parquet(path := tmp_path / "a.parquet")
    command = "predict", penguins_run, path, "--keep", "at", "--keep", "size"
    assert [row["size"] for row in json.loads(cli(*command, "--json").stdout)] == [1.5, None]
    cli(*command, "-o", tmp_path / "a.xlsx")
    assert pd.read_excel(tmp_path / "a.xlsx", engine="openpyxl")["at"][0] == moment.isoformat()


def test_an_empty_record(cli, penguins_run):
    assert "no values" in cli("predict", penguins_run, "--record", "[]", status=2).stderr
