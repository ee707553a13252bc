"""seqdsl train"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seqdsl.cli.options import data_option, json_option, spec_argument
from seqdsl.display.text import plain
from seqdsl.extras import require

if TYPE_CHECKING:
    from seqdsl.spec.methods import Device


@click.command()
@spec_argument
@data_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The run folder; by default a new one under runs/.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="Decides the split, the first weights and the shuffling; by default 0.",
)
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    help="Where to train; by default auto, which takes the GPU if there is one.",
)
@click.option("--force", is_flag=True, help="Overwrite a finished run.")
@json_option
def train(
    spec: Path,
    data: Path | None,
    out: Path | None,
    seed: int,
    device: "Device | None",
    force: bool,
    as_json: bool,
) -> None:
    """Train a spec's model, evaluate it, and export it to model.onnx in a run folder."""
    require("training", "train", "cpu")
    from seqdsl.cli.preparing import gather
    from seqdsl.display.scores import print_scores
    from seqdsl.spec.loading import open_spec
    from seqdsl.training import folders
    from seqdsl.utils import set_random_seed

    if out is not None:
        folders.refuse_if_taken(out, force, "pass --force")
    set_random_seed(seed)
    opened = open_spec(spec)
    material = gather(opened, data)
    model = opened.finish()
    plan = model.plan
    assert plan is not None
    model.train(plan.replace(device=device or plan.device), material)
    model.plan = plan

    from seqdsl.models.saving import save_run

    folder = out or folders.new_folder(spec.stem)
    record = save_run(model, folder)
    if as_json:
        shown = ("seed", "device", "engine", "fit_seconds", "metrics")
        print(json.dumps({"model": str(folder / folders.MODEL)} | {k: record[k] for k in shown}))
    else:
        print_scores(material.schema, record["metrics"])
        took = f"{record['fit_seconds']:.2f} s on {record['device']} ({record['engine']} engine)"
        print(plain(f"Trained in {took}. Model: {folder / folders.MODEL}"))
