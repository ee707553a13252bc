"""seqdsl evaluate"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seqdsl.cli.predict import (
    decimal_option,
    device_option,
    label_option,
    model_argument,
    order_option,
    table_path,
)
from seqdsl.display.text import note

if TYPE_CHECKING:
    from seqdsl.runtime.schema import DecimalMark


@click.command()
@model_argument
@click.argument("file", type=table_path)
@label_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of tables.")
@decimal_option
@order_option
@device_option
def evaluate(
    model: Path,
    file: Path,
    renames: tuple[tuple[str, str], ...],
    as_json: bool,
    decimal: "DecimalMark | None",
    day_first: bool | None,
    device: str,
) -> None:
    """Measure a model on the labelled records of FILE (- for stdin).

    MODEL is an .onnx file or a run folder.
    """
    from seqdsl.display.scores import print_scores
    from seqdsl.runtime.predictor import Predictor
    from seqdsl.tables.scoring import FileScorer

    predictor = Predictor(model, device=device)
    scorer = FileScorer(predictor, file, decimal, day_first)
    metrics = scorer.evaluate(renames)
    for text in scorer.notes():
        note(text)
    if as_json:
        print(json.dumps(metrics))
    else:
        print_scores(predictor.schema, {file.name: metrics})
