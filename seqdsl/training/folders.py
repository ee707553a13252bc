"""Where a run's files go. Imports no torch, so that a taken folder is refused at once."""

from datetime import datetime
from itertools import count
from pathlib import Path

from seqdsl.errors import SeqdslError

MODEL, WEIGHTS, SPEC, RECORD = "model.onnx", "weights.safetensors", "spec.seq", "run.json"


def new_folder(stem: str) -> Path:
    """A folder under `runs/` that no other run has or will get."""
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = Path("runs", name if attempt == 1 else f"{name}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def refuse_if_taken(folder: Path, overwrite: bool, option: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise SeqdslError(f"{folder} is a file, but a run is a folder", "choose another name")
    if not overwrite and (
        present := [n for n in (MODEL, WEIGHTS, SPEC, RECORD) if (folder / n).exists()]
    ):
        what = "a finished run" if RECORD in present else present[0]
        raise SeqdslError(f"{folder} already holds {what}", f"choose another folder, or {option}")


def weights_path(run: Path) -> Path:
    path = run / WEIGHTS if run.is_dir() else run
    if not path.is_file() or path.suffix == ".onnx":
        help = "give a folder that seqdsl train or model.save wrote; Predictor opens .onnx files"
        raise SeqdslError(f"{run} is not a run folder", help)
    return path
