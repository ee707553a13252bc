"""What the commands that read a spec share."""

from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any

import click

from seqdsl.tables.sources import is_sharded


def _as_file(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Training reads its data more than once, which a pipe does not allow."""
    if path is None or (str(path) != "-" and (path.is_file() or is_sharded(path))):
        return path
    copy = Path(context.with_resource(TemporaryDirectory()), "standard input")
    with click.open_file(path, "rb") as source, copy.open("wb") as file:
        copyfileobj(source, file)
    return copy


class TablePath(click.Path):
    """A file, or a folder or pattern of shards."""

    def __init__(self, allow_dash: bool = True) -> None:
        super().__init__(exists=True, allow_dash=allow_dash, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return (
            Path(value) if value and is_sharded(Path(value)) else super().convert(value, param, ctx)
        )


existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)

spec_argument = click.argument("spec", type=existing_file)
data_option = click.option(
    "--data",
    type=TablePath(),
    callback=_as_file,
    metavar="FILE",
    help="Read this file (- for stdin), folder or pattern instead of the spec's source.",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    help="Decides the split, the first weights and the shuffling; by default 0.",
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    help="Where to train; by default auto, which takes the GPU if there is one.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of tables."
)
out_option = click.option(
    "--out",
    "-o",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The run folder; by default a new one under runs/.",
)
report_option = click.option(
    "--report/--no-report", default=True, help="Whether to write report.html; by default yes."
)
force_option = click.option("--force", is_flag=True, help="Overwrite what is already there.")
