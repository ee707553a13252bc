"""seqdsl drift"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from seqdsl.cli import options, predict
from seqdsl.display.text import note
from seqdsl.extras import require

if TYPE_CHECKING:
    from seqdsl.runtime.schema import DecimalMark

_DRIFTED = 1


@click.command()
@predict.model_argument
@click.argument("file", type=predict.table_path)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    default=0.1,
    metavar="SHARE",
    help="The share of a column's rows that may differ from training; by default 0.1.",
)
@options.json_option
@predict.decimal_option
@predict.order_option
def drift(
    model: Path,
    file: Path,
    threshold: float,
    as_json: bool,
    decimal: "DecimalMark | None",
    day_first: bool | None,
) -> None:
    """Compare the records of FILE (- for stdin) with training's; exit with 1 if they drifted.

    MODEL is an .onnx file or a run folder.
    """
    if not threshold >= 0:  # NaN passes click's range, and would silence every alarm.
        raise click.BadParameter("give a share from 0 to 1", param_hint="--threshold")
    require("reading a file", "cpu", "tables")
    from seqdsl.display.drift import print_drift
    from seqdsl.insight.drift import measure_drift
    from seqdsl.insight.samples import FileSampler
    from seqdsl.runtime.predictor import Predictor

    sampler = FileSampler(Predictor(model), file, decimal, day_first)
    batches = (part.feeds for part in sampler.parts())
    rows, columns = measure_drift(sampler.predictor.schema, batches, threshold)
    for text in sampler.notes():
        note(text)
    print_drift(columns, rows, threshold, as_json)
    if any(column.drifted for column in columns):
        raise click.exceptions.Exit(_DRIFTED)
