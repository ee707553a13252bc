"""seqdsl inspect"""

import json
from pathlib import Path

import click

from seqdsl.cli.predict import model_argument
from seqdsl.display.text import plain, print_table


@click.command()
@model_argument
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of tables.")
def inspect(model: Path, as_json: bool) -> None:
    """Show a model's raw inputs and outputs, preprocessing, metrics and spec.

    MODEL is an .onnx file or a run folder.
    """
    from seqdsl.display.schema import print_columns
    from seqdsl.display.scores import print_scores
    from seqdsl.runtime.predictor import Predictor

    predictor = Predictor(model)
    if as_json:
        print(json.dumps(predictor.ports() | predictor.metadata.to_json()))
        return
    for side, ports in predictor.ports().items():
        rows = [(p["name"], p["type"], f"[{', '.join(map(str, p['shape']))}]") for p in ports]
        print_table(("Name", "Type", "Shape"), rows, side.capitalize())
    print_columns(predictor.schema)
    print_scores(predictor.schema, predictor.metadata.metrics)
    print(plain(predictor.metadata.spec))
