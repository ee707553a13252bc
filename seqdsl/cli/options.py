"""What the commands that read a spec share."""

from pathlib import Path

import click

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)

spec_argument = click.argument("spec", type=existing_file)
data_option = click.option(
    "--data",
    type=existing_file,
    metavar="FILE",
    help="Read this file instead of the spec's source.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of tables."
)
