"""seqdsl predict"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seqdsl.cli.options import TablePath
from seqdsl.display.text import Terminal, note
from seqdsl.errors import InputError, SeqdslError
from seqdsl.extras import require

if TYPE_CHECKING:
    from seqdsl.runtime.predictor import Predictor
    from seqdsl.runtime.schema import DecimalMark

model_argument = click.argument("model", type=click.Path(path_type=Path))
table_path = TablePath()
decimal_option = click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if numbers do not show it."
)
label_option = click.option(
    "--label",
    "renames",
    nargs=2,
    multiple=True,
    metavar="OLD NEW",
    help="Read the file's label OLD as the model's class NEW.",
)
order_option = click.option(
    "--day-first/--month-first", default=None, help="How to read 01/02/2024, if no date shows it."
)
device_option = click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="Where to run the model."
)


@click.command()
@model_argument
@click.argument("file", type=table_path, required=False)
@click.option("--record", metavar="JSON", help="Score this one record, and print the answer.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write .csv, .tsv, .parquet, .json, .jsonl or .xlsx, instead of CSV to stdout.",
)
@click.option("--keep", metavar="COL", multiple=True, help="Copy this column to the output.")
@click.option("--as", "names", metavar="NAME", multiple=True, help="Rename the prediction.")
@click.option("--bare", is_flag=True, help="Leave out probabilities and intervals.")
@click.option("--strict", is_flag=True, help="Refuse unseen labels and far-out numbers.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list instead of CSV.")
@decimal_option
@order_option
@device_option
def predict(
    model: Path,
    file: Path | None,
    record: str | None,
    output: Path | None,
    keep: tuple[str, ...],
    names: tuple[str, ...],
    bare: bool,
    strict: bool,
    as_json: bool,
    decimal: "DecimalMark | None",
    day_first: bool | None,
    device: str,
) -> None:
    """Score the records of FILE (- for stdin): one output row for each, in order.

    MODEL is an .onnx file or a run folder.
    """
    from seqdsl.runtime.predictor import Predictor

    if (file is None) == (record is None):
        raise click.UsageError("give either FILE (- for stdin) or --record JSON")
    if record is not None and (output or keep or names or bare or decimal or day_first is not None):
        raise click.UsageError("the options for reading and writing files do not go with --record")
    predictor = Predictor(model, strict=strict, device=device)
    if file is None:
        _predict_record(predictor, record or "")
        return

    require("scoring a file", "tables")
    from seqdsl.tables.overlap import ahead
    from seqdsl.tables.scoring import FileScorer
    from seqdsl.tables.writing import write_csv, write_file, write_json

    scorer = FileScorer(predictor, file, decimal, day_first)
    tables = ahead(scorer.predict(keep, names, bare))
    if output is None or str(output) == "-":
        stdout = Terminal() if sys.stdout.isatty() else sys.stdout.buffer
        (write_json if as_json else write_csv)(tables, stdout)
    else:
        _refuse_to_overwrite(output, file, model)
        write_file(tables, output)
    for text in scorer.notes():
        note(text)


def _refuse_to_overwrite(output: Path, file: Path, model: Path) -> None:
    from seqdsl.runtime.predictor import MODEL_FILE
    from seqdsl.tables.shards import find_shards

    parts = [model / MODEL_FILE, model / "run.json"] if model.is_dir() else [model]
    inputs = (("the input", shard.path) for shard in find_shards(file))
    for role, source in [*inputs, *(("part of the model", part) for part in parts)]:
        with suppress(OSError):  # What does not exist cannot be overwritten.
            status = os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
            if os.path.samestat(status, output.stat()):
                raise SeqdslError(f"{output} is {role}", "write to another file")


def _predict_record(predictor: "Predictor", text: str) -> None:
    from seqdsl.runtime.reader import Tally

    record = parse_record(text, predictor)
    print(json.dumps(predictor.predict_one(record)))
    if not predictor.schema.arrays:
        predictor.predict([record], tally := Tally())
        for remark in tally.notes():
            note(remark)


def parse_record(text: str, predictor: "Predictor") -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        example = json.dumps(dict.fromkeys(predictor.schema.features[:2], "...") or [0.5, 1])
        raise InputError(f"--record is not JSON: {error}", f"write it as '{example}'") from None
