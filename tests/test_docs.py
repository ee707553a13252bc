"""The code in the README, the docs and the examples runs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seqdsl.spec.loading import read_spec
from tests.conftest import ROOT
from tests.processes import IRIS, SPECS, python

EXAMPLES = ROOT / "examples"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/keras.md", "docs/accuracy.md", "docs/tuning.md"]
)
def test_a_pages_commands_and_python_run(page, tmp_path, penguins_run):
    shutil.copytree(SPECS, tmp_path / "specs")
    shutil.copytree(penguins_run, tmp_path / "runs/demo")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for script in blocks(page, "sh"):
        commands = "\n".join(re.findall(r"(?m)^seqdsl .*", script))
        subprocess.run(
            ["bash", "-ec", commands], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
        )
    assert blocks(page, "python") or list(tmp_path.glob("runs/*-*/model.onnx"))
    python("-c", "\n".join(blocks(page, "python")), cwd=tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/specs.md"])
def test_a_pages_specs_are_valid(page):
    assert [read_spec(text).finish() for text in blocks(page, "python title=spec")]


def test_the_reference_is_current():
    assert python(ROOT / "tools/reference.py").stdout == (ROOT / "docs/vocabulary.md").read_text()


@pytest.mark.parametrize(
    ("example", "data", "least"),
    [
        ("churn", "Churn_Modelling.csv", 0.85),
        ("pima", "pima-indians-diabetes.csv", 0.8),
        ("mnist", "mnist.npz", 0.96),
        ("iris", None, 0.86),
        ("iris_tanh", None, 0.93),
    ],
)
def test_a_training_example_learns(example, data, least, tmp_path, request):
    path = request.getfixturevalue("shared_data") / data if data else IRIS
    printed = python(EXAMPLES / f"{example}.py", path, cwd=tmp_path).stdout
    assert float(printed.rpartition("accuracy: ")[2]) >= least


def test_the_scoring_examples_agree(penguins_run):
    embedded = python(EXAMPLES / "embedded_scoring.py", penguins_run).stdout.splitlines()
    label, shares = python(
        EXAMPLES / "bare_onnxruntime.py", penguins_run / "model.onnx"
    ).stdout.split(" ", 1)
    assert embedded[0] == f"{{'prediction': '{label}', 'probabilities': {shares.strip()}}}"
    assert (label, embedded[-1]) == ("Gentoo", "refused flipper_length_mm")
