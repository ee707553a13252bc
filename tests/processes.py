"""Running things in a new process."""

import subprocess
import sys

from tests.conftest import ROOT

SPECS = ROOT / "specs"
PENGUINS = SPECS / "data/penguins.csv"
IRIS = SPECS / "data/iris.csv"


def python(*arguments, cwd=None, status=0):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    return result


def imported_by(*arguments, status=0):
    """The modules that a seqdsl command imports."""
    lines = python(
        "-X", "importtime", "-m", "seqdsl", *arguments, status=status
    ).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time")}
