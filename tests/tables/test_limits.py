"""What is past a limit is refused with a message, in a process with little memory and time."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow.parquet import write_table

from seqdsl.features.categories import MOST_LABELS
from seqdsl.features.targets import MOST_CLASSES
from seqdsl.layers.graph import MOST_CALLS
from seqdsl.spec.interpreter import DEEPEST, MOST_VALUES
from seqdsl.spec.shapes import MOST_PARAMETERS, MOST_VALUES_IN_A_ROW
from seqdsl.tables.limits import MOST_CHARACTERS, MOST_COLUMNS, MOST_SHEET_CELLS
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
"""
CHECK = "from seqdsl.cli.main import run; run()"
LOAD = """
from seqdsl.data import Category, Table
from seqdsl.errors import SeqdslError
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.tables.array_files import Path, open_arrays
try:
    if sys.argv[1].endswith(".npz"):
        with open_arrays(Path(sys.argv[1])) as arrays:
            arrays["x_train"]
    table = Table(sys.argv[1], target=-1, columns={0: Category(), -1: Category()})
    load_table(table, Order(["classes"], seed=0))
except SeqdslError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
"""
MEGABYTE = bytes(2**20)


def refusal(program, *arguments):
    # Each thread's stack and buffers count as memory, so the cap must not depend on the cores.
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    environment = os.environ | threads | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    command = [sys.executable, "-c", CAPPED + program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert result.returncode == 2, result.stderr[-2000:]
    return result.stderr


def chain(layers):
    return f"model = Sequential([{layers}])"


SPECS = {
    "size": ("#" * 2**21, "1 MB"),
    "nesting": (f"x = {'[' * 60}{']' * 60}", f"{DEEPEST} deep"),
    "nesting past Python's": ("x = " + "-" * 100_000 + "1", "nested too deeply"),
    "values": ("x = [1]\n" + "x = [x, x]\n" * 60, f"{MOST_VALUES:,} values"),
    "arithmetic": ("x = 9 ** 9 ** 9", "smaller"),
    "parameters": (chain("Input((99999,)), Dense(99999)"), f"{MOST_PARAMETERS:,} parameters"),
    "row": (chain("Input((99999, 99999)), Flatten()"), f"{MOST_VALUES_IN_A_ROW:,} values a row"),
    "layers": (chain("ReLU(), " * 5000), f"{MOST_CALLS:,} layers"),
    "repeats": (chain("Repeat([" + "ReLU(), " * 30 + "], 100)"), f"{MOST_CALLS:,} layers"),
    "blocks": (chain("Residual([" * 5 + "ReLU()" + "])" * 5), "3 deep"),
}


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_past_a_limit(name, tmp_path):
    text, message = SPECS[name]
    (spec := tmp_path / "a.seq").write_text(text)
    assert message in refusal(CHECK, "check", spec)


def text(make):
    return lambda path: path.write_text(make())


def zeros_in_gzip(path):
    path.write_bytes(gzip.compress(MEGABYTE) * 4000)


def zeros_in_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x_train.npy", MEGABYTE)
        archive.getinfo("x_train.npy").file_size = 2**31 - 1


def vast_shape(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("x_train.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)


def far_cell(path):
    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


def long_label(path):
    labels = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 100_000])
    write_table(pa.table({"a": labels}), path, store_schema=False, write_statistics=False)


def empty_rows(path):
    write_table(pa.table({str(n): pa.nulls(10**7, pa.int8()) for n in range(14)}), path)


def classes(path):
    path.write_text("a,y\n" + "".join(f"1,{n}\n" for n in range(MOST_CLASSES + 1)))


def labels(path):
    path.write_text("a,y\n" + "".join(f"{n},{n % 2}\n" for n in range(MOST_LABELS + 1)) * 5)


COLUMNS, CHARACTERS = f"may have {MOST_COLUMNS:,}", f"{MOST_CHARACTERS:,} characters"
FILES = {
    "columns.csv": (text(lambda: ("1," * 10**6 + "\n") * 3), COLUMNS),
    "columns.json": (text(lambda: json.dumps([{n: 1} for n in range(200_000)])), COLUMNS),
    "sparse.json": (text(lambda: json.dumps([{n: 1} for n in range(50_000)])), "unpacks"),
    "line.csv": (text(lambda: "a" * 10**7), CHARACTERS),
    "late line.csv": (text(lambda: "a,y\n" + "1,2\n" * 999 + "a" * 10**7 + ",1\n"), CHARACTERS),
    "cell.csv": (text(lambda: "a,y\n" + "1,2\n" * 999 + '"' + 'a""b\n' * 3 * 10**6), "quote"),
    "classes.csv": (classes, f"may have {MOST_CLASSES:,}"),
    "labels.csv": (labels, f"may have {MOST_LABELS:,}"),
    "zeros.csv.gz": (zeros_in_gzip, "unpacks"),
    "zeros.xlsx": (zeros_in_zip, "unpacks"),
    "zeros.npz": (zeros_in_zip, "unpacks"),
    "shape.npz": (vast_shape, "does not fit in memory"),
    "far.xlsx": (far_cell, f"may span {MOST_SHEET_CELLS:,}"),
    "label.parquet": (long_label, "unpacks"),
    "rows.parquet": (empty_rows, "unpacks"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit(name, tmp_path):
    write, message = FILES[name]
    write(tmp_path / name)
    assert message in refusal(LOAD, tmp_path / name)


def test_the_docs_state_the_limits():
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    of_specs = DEEPEST, MOST_VALUES, MOST_CALLS, MOST_PARAMETERS, MOST_VALUES_IN_A_ROW
    of_tables = MOST_COLUMNS, MOST_CHARACTERS, MOST_SHEET_CELLS, MOST_LABELS, MOST_CLASSES
    assert [limit for limit in (*of_specs, *of_tables) if f" {limit:,} " not in page] == []
