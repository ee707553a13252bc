"""seqdsl explain"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seqdsl.cli.options import json_option
from seqdsl.cli.predict import (
    decimal_option,
    label_option,
    model_argument,
    order_option,
    parse_record,
    table_path,
)
from seqdsl.display.text import note
from seqdsl.errors import InputError
from seqdsl.extras import require

if TYPE_CHECKING:
    from seqdsl.runtime.schema import DecimalMark

_ROWS, _FEWEST_ROWS, _MOST_VALUES = 5000, 100, 100_000_000


@click.command()
@model_argument
@click.argument("file", type=table_path, required=False)
@click.option("--record", metavar="JSON", help="Explain the answer for this one record.")
@click.option(
    "--rows",
    type=click.IntRange(2),
    metavar="N",
    help=f"Sample N rows of FILE; by default {_ROWS:,}, and fewer of a wide table.",
)
@click.option(
    "--repeats", type=click.IntRange(1), default=5, metavar="N", help="Shuffles; by default 5."
)
@label_option
@json_option
@decimal_option
@order_option
def explain(
    model: Path,
    file: Path | None,
    record: str | None,
    rows: int | None,
    repeats: int,
    renames: tuple[tuple[str, str], ...],
    as_json: bool,
    decimal: "DecimalMark | None",
    day_first: bool | None,
) -> None:
    """Show how much a model relies on each column of FILE (- for stdin).

    With --record, show each column's contribution to that answer, against the records of FILE or,
    without one, against training's statistics. MODEL is an .onnx file or a run folder.
    """
    if file is None and record is None:
        raise click.UsageError("give FILE (- for stdin), --record JSON, or both")
    from seqdsl.display.explanations import print_contributions, print_importance
    from seqdsl.insight.contributions import explain_record
    from seqdsl.insight.importance import permutation_importance
    from seqdsl.insight.probe import Probe, columns_of, row_count

    probe, sample = Probe(model), None
    columns = columns_of(probe.schema)
    if file is not None:
        require("reading a file", "tables")
        from seqdsl.insight.samples import FileSampler

        rows = rows or min(max(_MOST_VALUES // len(columns) ** 2, _FEWEST_ROWS), _ROWS)
        sampler = FileSampler(probe, file, decimal, day_first)
        targets = [replace(t, renames=t.renames + renames) for t in probe.schema.targets]
        sample = sampler.sample(rows, targets if record is None else ())
        for text in sampler.notes():
            note(text)
    if record is not None:
        others = sample.feeds if sample else None
        print_contributions(explain_record(probe, parse_record(record, probe), others), as_json)
    elif sample:
        if (rows := row_count(sample.feeds)) < 2:
            raise InputError("one row cannot be shuffled", "give more rows, or use --record")
        if not sample.truths:
            note("the rows have no targets, so this measures how far the answers move")
        print_importance(permutation_importance(probe, *sample, columns, repeats), rows, as_json)
