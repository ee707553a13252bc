import os
from pathlib import Path

import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ["KERAS_BACKEND"] = "torch"
os.environ["KERAS_TORCH_DEVICE"] = "cpu"
# Test processes run side by side, and spinning threads would starve each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables that cannot be committed."""
    folder = Path(os.environ.get("SEQDSL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public tables in {folder}; set SEQDSL_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, and checks its exit status."""
    from click.testing import CliRunner

    from seqdsl.cli.main import main

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def penguins_run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("penguins") / "run"
    cli("train", ROOT / "specs/penguins.seq", "--out", folder)
    return folder


@pytest.fixture(autouse=True)
def seeded():
    from seqdsl.utils import set_random_seed

    set_random_seed(0)
