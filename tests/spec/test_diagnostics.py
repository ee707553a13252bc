"""Each mistake in mistakes.txt against its snapshot. Set SNAPSHOTS=write to renew them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.processes import IRIS, imported_by

FILE = Path(__file__).with_name("mistakes.txt")
CASES = re.findall(r"(?ms)^=== (.*?)\n(.*?)^---\n(.*?)\n(?====|\Z)", FILE.read_text("utf-8"))


@pytest.mark.parametrize(("title", "spec", "expected"), CASES, ids=[case[0] for case in CASES])
def test_a_mistake_is_shown_in_place(title, spec, expected, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(IRIS, "iris.csv")
    Path("a.seq").write_text(spec, "utf-8")
    shown = cli("check", "a.seq", status=2).stderr.replace(f"{tmp_path}{os.sep}", "")
    if os.environ.get("SNAPSHOTS") == "write":
        start = f"=== {title}\n{spec}---\n"
        FILE.write_text(FILE.read_text("utf-8").replace(start + expected, start + shown), "utf-8")
    else:
        assert shown == expected


def test_errors_are_found_without_torch(tmp_path):
    (tmp_path / "a.seq").write_text("model = Sequential([Dense(1, 'softmax', unit=3)])")
    assert not {"torch", "onnx", "pandas"} & imported_by("train", tmp_path / "a.seq", status=2)
