"""seqdsl export"""

from pathlib import Path

import click

from seqdsl.cli.options import existing_file
from seqdsl.display.text import note, plain
from seqdsl.errors import SeqdslError


@click.command()
@click.argument("run", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The .onnx file to write.",
)
@click.option(
    "--data", type=existing_file, help="Check the file on these rows instead of the spec's."
)
@click.option("--no-spec", is_flag=True, help="Leave the spec and the metrics out of the file.")
def export(run: Path, output: Path, data: Path | None, no_spec: bool) -> None:
    """Export the model of a RUN folder again."""
    from seqdsl.data import Arrays, Table, is_address
    from seqdsl.files import write_whole
    from seqdsl.models import load_model

    if output.suffix != ".onnx":
        raise SeqdslError(f"{output} does not end in .onnx", "give a name such as model.onnx")
    model = load_model(run)

    from seqdsl.models.saving import public_spec
    from seqdsl.training import export
    from seqdsl.training.unlabelled import read_unlabelled

    learner, rows = model.learner(), None
    source = model.plan.x if model.plan else None
    if data or source is None or is_address(source.source):  # Opening a run fetches nothing.
        source = Arrays(data) if learner.schema.arrays else Table(data, target=-1)
    try:
        rows = read_unlabelled(model.graph, model.compiled, source, learner.schema)[1]
    except SeqdslError:
        if data:
            raise
        note("the run's data is not at hand, so made-up rows check the file; or pass --data FILE")
    spec, scores = ("", {}) if no_spec else (public_spec(model), learner.scores())
    write_whole(output, export.export(learner, spec, scores, rows))
    print(plain(output))
