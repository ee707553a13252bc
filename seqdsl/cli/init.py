"""seqdsl init"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seqdsl.cli.options import TablePath, force_option
from seqdsl.cli.predict import decimal_option
from seqdsl.display.text import note, plain
from seqdsl.errors import SeqdslError
from seqdsl.extras import require
from seqdsl.tables.sources import is_sharded, shard_folder

if TYPE_CHECKING:
    from seqdsl.jobs.profiling import Kind
    from seqdsl.jobs.sizing import Preset


@click.command()
@click.argument("file", type=TablePath(allow_dash=False))
@click.option(
    "--target",
    "targets",
    required=True,
    multiple=True,
    metavar="COL",
    help="The column to predict: a name, or a position.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    metavar="SPEC",
    help="Where to write the spec (- for stdout); by default FILE's name with .seq.",
)
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="By default it follows from the target's values.",
)
@click.option(
    "--preset",
    type=click.Choice(["fast", "default", "best"]),
    default="default",
    help="Trades training time for accuracy.",
)
@click.option("--missing", multiple=True, metavar="TEXT", help="Another spelling of missing.")
@decimal_option
@force_option
def init(
    file: Path,
    targets: tuple[str, ...],
    output: Path | None,
    task: "Kind | None",
    preset: "Preset",
    missing: tuple[str, ...],
    decimal: str | None,
    force: bool,
) -> None:
    """Write a strong, commented spec for a table."""
    require("reading a table", "tables")
    from seqdsl.data import Table
    from seqdsl.features.dataset import glimpse
    from seqdsl.files import write_whole
    from seqdsl.jobs.profiling import profile
    from seqdsl.jobs.recipe import write_recipe

    target, *others = targets
    if others:
        help = "write a spec for one, and drop the others in it; docs/specs.md shows several"
        raise SeqdslError("init takes one target", help)
    name = (shard_folder(file).resolve() if is_sharded(file) else file).name
    output = output or Path(f"{name.partition('.')[0] or 'model'}.seq")
    if output.exists() and (not force or (file.exists() and output.samefile(file))):
        raise SeqdslError(
            f"{output} exists already", "choose another name with -o, or pass --force"
        )
    key: Any = target
    if target.removeprefix("-").isdigit() and target not in (glimpse(Table(file, -1)).names or ()):
        key = int(target)
    found = profile(Table(file, key, missing=missing, decimal=decimal), task)
    for text in found.notes:
        note(text)
    for name, reason in found.dropped.items():
        note(f"left out {name!r}: {reason}")
    source = (
        file
        if file.is_absolute()
        else Path(os.path.relpath(file.resolve(), output.resolve().parent))
    )
    text = write_recipe(found, source.as_posix(), preset)
    if str(output) == "-":
        print(text, end="")
        return
    write_whole(output, text.encode())
    print(plain(f"Wrote {output}. Next: seqdsl train {output}"))
