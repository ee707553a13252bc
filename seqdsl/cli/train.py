"""seqdsl train"""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from seqdsl.cli import options
from seqdsl.extras import require


@click.command()
@options.spec_argument
@options.data_option
@options.out_option
@options.seed_option
@options.device_option
@click.option(
    "--init",
    type=click.Path(exists=True, path_type=Path),
    metavar="RUN",
    help="Start from this run's weights, and keep its preprocessing.",
)
@click.option(
    "--folds", type=click.IntRange(2, 100), metavar="K", help="First cross-validate in K folds."
)
@click.option("--refit", is_flag=True, help="Train the final model again, on all rows.")
@click.option("--resume", is_flag=True, help="Continue an interrupted run.")
@options.report_option
@options.force_option
@options.json_option
def train(
    spec: Path,
    data: Path | None,
    out: Path | None,
    seed: int | None,
    device: str | None,
    init: Path | None,
    folds: int | None,
    refit: bool,
    resume: bool,
    report: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Train a spec's model, evaluate it, and export it to model.onnx in a run folder.

    Under torchrun, the processes share each batch and write one run.
    """
    require("training", "train", "cpu")
    from seqdsl.display.runs import print_run
    from seqdsl.features.leaks import leak_notes
    from seqdsl.jobs.preparing import Request
    from seqdsl.spec.loading import open_spec
    from seqdsl.training import folders
    from seqdsl.training.team import joining

    with joining() as team, ExitStack() as stack:
        # Hosts may be ranked anew at each start, and only one of them has the checkpoint.
        team = team.led_by_highest(folders.last_written(out, spec.stem) if resume else 0)
        out, seed = team.from_leader(lambda: _settle(spec, out, seed, init, resume, force))
        changes = {"device": device, "refit": "all" if refit else None}
        request = Request(seed, data, init, {k: v for k, v in changes.items() if v}, team)
        ready = request.prepare(open_spec(spec))
        ready.material.notes += leak_notes(ready.material.schema, ready.material.splits["train"])
        folder = team.from_leader(lambda: out or folders.new_folder(spec.stem))
        if team.leads:
            stack.enter_context(folders.holding(folder))
            folders.refuse_if_taken(folder, force or resume, "pass --force")
        from seqdsl.jobs.running import cross_validate, run

        more = {"folds": cross_validate(partial(open_spec, spec), request, folds)} if folds else {}
        record = run(ready, request, folder, resume, report, **more)
    if team.leads:
        print_run(record, ready.material.schema, folder / folders.MODEL, as_json)


def _settle(
    spec: Path, out: Path | None, seed: int | None, init: Path | None, resume: bool, force: bool
) -> tuple[Path | None, int]:
    """The folder and the seed, where earlier runs have a say in them."""
    from seqdsl.training import folders

    if resume:
        from seqdsl.jobs.journal import earlier_seed

        out = out or folders.latest_unfinished(spec.stem)
        seed = earlier_seed(out) if seed is None else seed
    elif out is not None:
        folders.refuse_if_taken(out, force, "pass --force")
    if init and seed is None:  # With another split, its training rows could become test rows.
        from seqdsl.jobs.journal import seed_of

        seed = seed_of(folders.weights_path(init))
    return out, seed or 0
