"""Whatever a label or a column's name holds, it stays text."""

import csv
import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from openpyxl import load_workbook

FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "-A1", "=\n1", "\t=1"]
HARMLESS = ["+", "-", "-1", "-1e-5", "+/-", "=", "-a", "a=b"]
ESCAPE, HALF_A_PAIR = "\x1b[2J", "\ud800"
NAME, LABEL = f"=A1{ESCAPE}[red]{HALF_A_PAIR}", f"=B1{ESCAPE}{HALF_A_PAIR}"


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    rows = [{NAME: [LABEL, "b", "c"][n % 3], "y": [LABEL, "-1"][n % 2]} for n in range(30)]
    (folder / "rows.json").write_text(json.dumps(rows))
    (folder / "a.seq").write_text(
        'model = Sequential([Dense(1, "sigmoid")])\nmodel.compile("adam", "binary_crossentropy")\n'
        'model.fit(Table("rows.json", target="y"))'
    )
    assert ESCAPE not in cli("train", folder / "a.seq", "--out", folder / "run").output
    return folder


def test_reports_show_escapes_as_text(cli, folder):
    run, rows = folder / "run", folder / "rows.json"
    for command in (["check", folder / "a.seq"], ["inspect", run], ["evaluate", run, rows]):
        shown = cli(*command).output
        assert ESCAPE not in shown
        assert "=B1\\x1b[2J" in shown
    assert "probabilities" in cli("predict", run, "--record", json.dumps({NAME: LABEL})).stdout


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_predict_to_a_terminal(folder):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "seqdsl", "predict", "run", "rows.json"]
    subprocess.run(command, cwd=folder, stdout=terminal, check=True, timeout=60)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as file:  # noqa: PTH123
        shown = file.read(4000)
    assert b"probability_=B1\\x1b[2J" in shown
    assert b"\x1b" not in shown


@pytest.mark.parametrize("kind", [str, "category", bytes])
def test_formulas_in_cells_and_headers(kind, cli, folder, tmp_path):
    name = NAME.encode(errors="backslashreplace").decode()
    texts = pd.Series([*FORMULAS, *HARMLESS], dtype=object)
    texts = texts.map(str.encode) if kind is bytes else texts.astype(kind)
    pd.DataFrame({name: "b", "=id": texts}).to_parquet(rows := tmp_path / "rows.parquet")
    command = "predict", folder / "run", rows, "--keep", "=id", "--as", f"@me{HALF_A_PAIR}"

    header, *written = csv.reader(io.StringIO(cli(*command).stdout))
    assert header[:2] == ["'=id", "'@me\\ud800"]
    assert [row[0] for row in written] == [*(f"'{text}" for text in FORMULAS), *HARMLESS]

    cli(*command, "-o", tmp_path / "a.xlsx")
    sheet = load_workbook(tmp_path / "a.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["=id", *FORMULAS, *HARMLESS]
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


def test_predict_overwrites_neither_its_input_nor_the_model(cli, folder, tmp_path):
    run, rows = folder / "run", folder / "rows.json"
    (link := tmp_path / "link.csv").symlink_to(run / "model.onnx")
    for output in (link, run / "run.json"):
        assert "part of the model" in cli("predict", run, rows, "-o", output, status=2).stderr
    with rows.open() as stdin:
        command = [sys.executable, "-m", "seqdsl", "predict", run, "-", "-o", rows]
        result = subprocess.run(command, stdin=stdin, capture_output=True, text=True, timeout=60)
    assert "is the input" in result.stderr
