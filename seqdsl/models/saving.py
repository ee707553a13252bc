"""A model to a run folder, and back."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from seqdsl import __version__
from seqdsl.data import Source, is_address
from seqdsl.display.text import note
from seqdsl.errors import SeqdslError
from seqdsl.files import write_together, write_whole
from seqdsl.models.base import BaseModel
from seqdsl.runtime.schema import Schema
from seqdsl.spec.loading import read_spec
from seqdsl.spec.printing import write_spec
from seqdsl.training import folders, weights_file
from seqdsl.training.export import export
from seqdsl.training.learner import Scores
from seqdsl.utils.seeds import Seeds


def save_run(model: BaseModel, folder: Path, report: bool = True, **more: Any) -> dict[str, Any]:
    """Write the run's files, and return what `run.json` holds."""
    learner = model.learner()
    scores = learner.scores()
    exported = export(learner, public_spec(model), scores)
    spec = _spec_with(model, lambda source: _seen_from(folder, source))
    record = {
        "format": weights_file.FORMAT,
        "version": __version__,
        "seed": learner.seeds.seed,
        **learner.about,
        "rows": len(learner.splits.get("train", ())),
        "refitted_on": [
            split for split in scores if learner.splits and split not in learner.splits
        ],
        "metrics": scores,
        **more,
        "history": model.history.history if model.history else {},
    }
    (folder / folders.REPORT).unlink(missing_ok=True)  # It tells of the model that is replaced.
    write_together(
        {
            folder / folders.WEIGHTS: pack(model, spec, scores),
            folder / folders.MODEL: exported,
            folder / folders.SPEC: spec.encode(),
            folder / folders.RECORD: json.dumps(record, indent=2).encode() + b"\n",
        }
    )
    if report:
        save_report(model, folder, record)
    return record


def save_report(model: BaseModel, folder: Path, record: Mapping[str, Any]) -> None:
    """For a run that is on the disk already, which no fault in drawing may cost."""
    try:
        from seqdsl.display.report.page import report_page

        page = report_page(model.learner(), (folder / folders.MODEL).read_bytes(), record)
        write_whole(folder / folders.REPORT, page.encode())
    except Exception as error:
        note(f"the model is saved, but {folders.REPORT} is not: {type(error).__name__}: {error}")


def pack(
    model: BaseModel,
    spec: str,
    scores: Scores,
    with_optimizer: bool = True,
    others: Mapping[str, Any] | None = None,
    **more: Any,
) -> bytes:
    rate = model.optimizer.learning_rate if model.optimizer else None
    rate = None if callable(rate) else rate
    return weights_file.pack(
        model.learner(),
        with_optimizer,
        others or {},
        spec=spec,
        metrics=scores,
        learning_rate=rate,
        **more,
    )


def load_run(run: Path) -> BaseModel:
    path = folders.weights_path(run)
    saved = weights_file.unpack(path)
    try:
        model = read_spec(saved.record["spec"], str(path), path.parent).finish()
        restore(model, saved, saved.schema)
    except (LookupError, TypeError, AttributeError) as error:
        raise SeqdslError(f"{path} is damaged", "train or save the model again") from error
    return model


def restore(model: BaseModel, saved: weights_file.Saved, schema: Schema) -> None:
    model.seeds = Seeds(*saved.record["seeds"])
    learner = model.learner(schema)
    saved.restore_weights(learner)
    saved.restore_training(learner)
    if model.optimizer and (rate := saved.record["learning_rate"]) is not None:
        model.optimizer.learning_rate = rate


def public_spec(model: BaseModel) -> str:
    """For the exported file, which must name no path or address."""

    def without_places(source: Source) -> Source:
        return source.replace(**dict.fromkeys([*source.locations, *source.locations.values()]))

    return _spec_with(model, without_places, keep_paths=False)


def _spec_with(
    model: BaseModel, change: Callable[[Source], Source], keep_paths: bool = True
) -> str:
    plan = model.plan
    if plan is not None:
        given = {name: getattr(plan, name) for name in ("x", "validation_data")}
        plan = plan.replace(**{k: change(v) for k, v in given.items() if isinstance(v, Source)})
        plan.device = "auto"  # Where it was trained is no part of what it is.
        plan.callbacks = [hook for hook in plan.hooks if keep_paths or not hook.writes_files]
    return write_spec(str(model), plan)


def _seen_from(folder: Path, source: Source) -> Source:
    """With paths that lead from the run folder, so that its spec retrains from where it sits."""
    places = {field: getattr(source, field) for field in source.locations}
    return source.replace(
        **{
            field: _relative((source.folder / Path(place).expanduser()).resolve(), folder.resolve())
            for field, place in places.items()
            if isinstance(place, str) and not is_address(place) and place != "-"
        }
    )


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()
