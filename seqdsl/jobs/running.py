"""One run: cross-validation if asked for, the fit, and the run folder."""

import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seqdsl.display.text import note
from seqdsl.errors import SeqdslError
from seqdsl.features.splits import Fold
from seqdsl.jobs.journal import RunJournal, finished_record, identify, refuse_changes
from seqdsl.jobs.preparing import Ready, Request
from seqdsl.models.saving import save_report, save_run
from seqdsl.spec.loading import Spec


def run(
    ready: Ready,
    request: Request,
    folder: Path,
    resumes: bool = False,
    report: bool = True,
    **more: Any,
) -> dict[str, Any]:
    """What `run.json` holds; in a team, for its leader alone. The caller holds the folder."""
    (model, plan, material), team = ready, request.team
    identity = identify(model, request.files(plan), request.seed)
    team.insist_on(identity)
    if resumes and (record := team.from_leader(lambda: finished_record(folder))):
        refuse_changes(record.get("identity", {}), identity)
        if team.leads:
            note(f"the run in {folder} has finished already")
        return record
    journal = RunJournal(model, folder, identity, resumes, team)
    if not team.leads:
        model.train(plan, material, journal)
        return {}
    try:
        model.train(plan, material, journal)
        record = save_run(model, folder, report=False, identity=identity, **more)
    except SeqdslError:
        if not resumes:  # Resuming would meet the same error.
            journal.path.unlink(missing_ok=True)
        raise
    except (KeyboardInterrupt, OSError):
        if journal.path.exists():
            note(f"to continue, run the same command with --resume --out {folder}")
        raise
    journal.path.unlink()
    if report:  # Last, so that the run is finished even if this is interrupted.
        save_report(model, folder, record)
    return record


def cross_validate(read: Callable[[], Spec], request: Request, folds: int) -> dict[str, Any]:
    """Each metric on each fold's held-out rows. Every fold fits its own preprocessing."""
    results = []
    for number in range(folds):
        model, plan, material = request.prepare(read(), Fold(number, folds))
        material.notes.clear()
        request.team.insist_on({"number of rows": str(len(material.splits["train"]))})
        quiet = [hook for hook in plan.hooks if not hook.writes_files]
        model.train(plan.replace(verbose=0, callbacks=quiet), material)
        results.append(model.learner().score(material.splits["test"]))
        if request.team.leads:
            note(f"fold {number + 1} of {folds}: loss {results[-1]['loss']:.4g}")
    columns = {name: [each[name] for each in results] for name in results[0]}
    return {
        name: {"mean": statistics.fmean(values), "std": statistics.stdev(values), "values": values}
        for name, values in columns.items()
        if all(isinstance(value, float) for value in values)
    }
