"""What a finished run reports."""

import json
from pathlib import Path
from typing import Any

from seqdsl.display.scores import figure, print_scores
from seqdsl.display.text import plain, print_table
from seqdsl.runtime.schema import Schema


def print_run(record: dict[str, Any], schema: Schema, model: Path, as_json: bool) -> None:
    if as_json:
        shown = {key: record[key] for key in record if key not in ("history", "identity", "format")}
        print(json.dumps({"model": str(model), **shown}))
        return
    if folds := record.get("folds"):
        rows = [(name, figure(each["mean"]), figure(each["std"])) for name, each in folds.items()]
        title = f"Cross-validation in {len(folds['loss']['values'])} folds"
        print_table(("Metric", "Mean", "Deviation"), rows, title)
    print_scores(schema, record["metrics"])
    if refitted := record.get("refitted_on"):
        print(f"The {' and '.join(refitted)} figures are from before the refit on those rows.")
    whose = "no fold's, but a new one" if folds else "one"
    if folds or refitted:
        print(f"The exported model is {whose} trained on {record['rows']:,} rows.")
    took = f"{record['fit_seconds']:.2f} s on {record['device']} ({record['engine']} engine)"
    took += f" in {record['processes']} processes" if "processes" in record else ""
    print(plain(f"Trained in {took}. Model: {model}"))
