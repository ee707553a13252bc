import os
from pathlib import Path

import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ["KERAS_BACKEND"] = "torch"

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables that cannot be committed."""
    folder = Path(os.environ.get("SEQDSL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public tables in {folder}; set SEQDSL_DATA to their folder")
    return folder
