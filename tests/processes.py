"""Running things in a new process."""

import os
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


def torchrun(folder, *arguments, succeeds=True):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    command += ["--local-addr", "127.0.0.1", "--nproc-per-node", "2", *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, (ROOT, ROOT / "exporters")))
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200
    )
    assert (result.returncode == 0) == succeeds, result.stderr
    return result
