"""seqdsl check"""

import json
from pathlib import Path

import click

from seqdsl.cli.options import data_option, json_option, spec_argument
from seqdsl.display.text import note


@click.command()
@spec_argument
@data_option
@json_option
def check(spec: Path, data: Path | None, as_json: bool) -> None:
    """Report a spec's errors, or show its layers and how its columns are treated."""
    from seqdsl.display.schema import print_columns
    from seqdsl.display.summary import print_summary, summarise
    from seqdsl.features.leaks import leak_notes
    from seqdsl.jobs.preparing import Request
    from seqdsl.spec.checks import check_model
    from seqdsl.spec.loading import open_spec
    from seqdsl.tables.sources import DownloadError

    opened, material = open_spec(spec, lambda name, word: word.first()), None
    try:
        if data or (opened.model and opened.model.plan):
            material = Request(data=data).prepare(opened).material
            material.notes += leak_notes(material.schema, material.splits["train"])
    except DownloadError as error:
        note(f"the data was not checked: {error.message}; {error.help}")
    model = opened.finish()
    checked = material.checked if material else check_model(model.graph, model.compiled)
    schema = material.schema if material else None
    rows = {split: len(rows) for split, rows in material.splits.items()} if material else {}
    for text in material.notes if material else ():
        note(text)
    if as_json:
        print(
            json.dumps(
                summarise(checked, schema) | (schema.to_json() if schema else {}) | {"rows": rows}
            )
        )
        return
    print_summary(checked, schema)
    if schema:
        print_columns(schema)
        print("Rows:", ", ".join(f"{count:,} {split}" for split, count in rows.items()))
