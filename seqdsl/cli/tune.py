"""seqdsl tune"""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from seqdsl.cli import options
from seqdsl.display.text import note, plain
from seqdsl.extras import require

_DEFAULT_TRIALS = 40


@click.command()
@options.spec_argument
@options.data_option
@options.out_option
@options.seed_option
@options.device_option
@click.option(
    "--trials",
    type=click.IntRange(1),
    metavar="N",
    help=f"Stop when the study has N trials; by default {_DEFAULT_TRIALS} without --timeout.",
)
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Start no trial after this time."
)
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Trials at once; by default one a core."
)
@click.option("--metric", default="loss", help="The validation figure to improve; by default loss.")
@click.option(
    "--storage",
    metavar="URL",
    help="Optuna's database, which processes can share; by default SQLite in the folder.",
)
@options.report_option
@options.force_option
@options.json_option
def tune(
    spec: Path,
    data: Path | None,
    out: Path | None,
    seed: int | None,
    device: str | None,
    trials: int | None,
    timeout: float | None,
    jobs: int | None,
    metric: str,
    storage: str | None,
    report: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Search a spec's Choice and Range values, then train the best as a plain spec.

    Run it again with the same --out to continue the search.
    """
    require("tuning", "train", "cpu", "tune")
    from seqdsl.display.runs import print_run
    from seqdsl.jobs.preparing import Request
    from seqdsl.jobs.running import run
    from seqdsl.jobs.tuning import Search
    from seqdsl.runtime.sessions import available_cores
    from seqdsl.spec.loading import open_spec
    from seqdsl.training import folders

    request = Request(seed or 0, data, changes={"device": device} if device else {})
    search = Search(partial(open_spec, spec), request, metric.removeprefix("val_"), note)
    search.check()
    folder, is_shared = out or folders.new_folder(spec.stem), storage is not None
    with ExitStack() as stack:
        if not is_shared:
            stack.enter_context(folders.holding(folder))
        # A partner may be training the winner there, which is known once the folder is held.
        is_busy = is_shared and (folder / folders.CHECKPOINT).exists()
        folders.refuse_if_taken(folder, force or is_busy or search.owns(folder), "pass --force")
        folder.mkdir(parents=True, exist_ok=True)
        study = search.open_study(
            storage or f"sqlite:///{folder.absolute() / 'study.db'}", is_shared
        )
        trials = trials or (_DEFAULT_TRIALS if timeout is None else None)
        search.run(study, trials, timeout, jobs or available_cores(), is_shared)
        if is_shared:  # Those who share a folder too write the winner in turn.
            stack.enter_context(folders.holding(folder, waits=True))
            folders.refuse_if_taken(folder, force or search.owns(folder), "pass --force")
        ready = request.prepare(search.winner(study))
        ready.material.notes.clear()
        record = run(ready, request, folder, report=report, tuning=search.summary(study))
    if not as_json:
        print(plain(f"{ready.model}\nThe whole spec: {folder / folders.SPEC}\n"))
    print_run(record, ready.material.schema, folder / folders.MODEL, as_json)
