"""seqdsl import"""

from pathlib import Path

import click

from seqdsl.cli.options import existing_file, force_option, out_option, report_option
from seqdsl.display.text import note, plain
from seqdsl.extras import require


@click.command("import")
@click.argument("file", type=existing_file)
@out_option
@report_option
@force_option
def import_(file: Path, out: Path | None, report: bool, force: bool) -> None:
    """Turn a saved Keras 3 model (.keras) into a run folder, with its spec and model.onnx."""
    require("importing a model", "train", "cpu")
    from seqdsl.importing.model import import_keras
    from seqdsl.models.saving import save_run
    from seqdsl.training import folders

    if out is not None:
        folders.refuse_if_taken(out, force, "pass --force")
    model, notes = import_keras(file)
    for text in dict.fromkeys(notes):
        note(text)
    with folders.holding(folder := out or folders.new_folder(file.stem)):
        save_run(model, folder, report)
    print(plain(f"{model}\nSpec: {folder / folders.SPEC}\nModel: {folder / folders.MODEL}"))
