"""Where a run's files go. Imports no torch, so that a taken folder is refused at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from glob import escape
from itertools import count
from pathlib import Path
from zipfile import is_zipfile

from seqdsl.errors import SeqdslError

MODEL, WEIGHTS, SPEC, RECORD = "model.onnx", "weights.safetensors", "spec.seq", "run.json"
CHECKPOINT, REPORT = "checkpoint.safetensors", "report.html"
_RUNS = Path("runs")


def new_folder(stem: str) -> Path:
    """A folder under `runs/` that no other run has or will get."""
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = _RUNS / (name if attempt == 1 else f"{name}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
        if not _RUNS.is_dir():
            raise SeqdslError(f"{_RUNS} is a file", "pass --out DIR")
    return folder


def latest_unfinished(stem: str) -> Path:
    if not (found := sorted(_RUNS.glob(f"{escape(stem)}-[0-9]*/{CHECKPOINT}"))):
        raise SeqdslError(f"runs/ holds no unfinished run of {stem}", "name its folder with --out")
    return found[-1].parent


def last_written(folder: Path | None, stem: str) -> float:
    """When the run that `--resume` would take was last written to; 0 if there is none."""
    with suppress(SeqdslError):
        folder = folder or latest_unfinished(stem)
        files = (folder / name for name in (CHECKPOINT, RECORD))
        return max((file.stat().st_mtime for file in files if file.exists()), default=0)
    return 0


@contextmanager
def holding(folder: Path, waits: bool = False) -> Iterator[None]:
    """Keeps other processes out. The system drops the lock if this one dies."""
    from filelock import FileLock, Timeout

    refuse_if_taken(folder, True, "")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=waits)
    except Timeout:
        raise SeqdslError(
            f"another process is writing to {folder}", "choose another folder"
        ) from None
    try:
        for name in (MODEL, WEIGHTS, SPEC, RECORD, CHECKPOINT, REPORT):
            for draft in folder.glob(f".{name}.*.part"):  # Left by a process that was killed.
                draft.unlink()
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()  # Only if nothing came of the run.


def refuse_if_taken(folder: Path, overwrite: bool, option: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise SeqdslError(f"{folder} is a file, but a run is a folder", "choose another name")
    kinds = {CHECKPOINT: "an unfinished run, which --resume continues", RECORD: "a finished run"}
    for name in () if overwrite else (CHECKPOINT, RECORD, MODEL, WEIGHTS, SPEC, REPORT):
        if (folder / name).exists():
            message = f"{folder} already holds {kinds.get(name, name)}"
            raise SeqdslError(message, f"choose another folder, or {option}")


def weights_path(run: Path) -> Path:
    path = run / WEIGHTS if run.is_dir() else run
    if not path.is_file() or path.suffix == ".onnx":
        help = "give a folder that seqdsl train or model.save wrote; Predictor opens .onnx files"
        raise SeqdslError(f"{run} is not a finished run", help)
    if path.suffix == ".keras" and is_zipfile(path):
        raise SeqdslError(f"{run} is Keras's own file", f"first run: seqdsl import {run}")
    return path
