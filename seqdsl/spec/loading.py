"""A spec file to a model, with all of its errors reported together."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from seqdsl.data import Source
from seqdsl.errors import DeclarationError, Problem, SeqdslError
from seqdsl.files import decode_text
from seqdsl.models.base import BaseModel
from seqdsl.spec.checks import check_model, fit_problems
from seqdsl.spec.diagnostics import SpecError
from seqdsl.spec.interpreter import Chooser, Interpreter
from seqdsl.spec.places import Places
from seqdsl.spec.syntax import parse_statements

MOST_BYTES = 2**20


class Spec:
    """As much of a model as could be read, and the errors so far."""

    def __init__(self, model: BaseModel | None, places: Places, path: str) -> None:
        self.model, self.places, self.path = model, places, path

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keep the block's problems, with their places, for `finish`."""
        try:
            yield
        except DeclarationError as error:
            self.places.report_problems(error.problems, None)

    def finish(self) -> BaseModel:
        if self.places.diagnostics or self.model is None:
            raise SpecError(self.places.diagnostics, self.path, self.places.lines)
        return self.model


def load_spec(path: str | PathLike[str]) -> BaseModel:
    """The model of a spec file. `model.fit()` then trains it as the spec says."""
    return open_spec(Path(path)).finish()


def open_spec(path: Path, choose: Chooser | None = None) -> Spec:
    if path.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx", ".npz", ".onnx"):
        raise SeqdslError(f"{path} is not a spec", "give a .seq file, and any data with --data")
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise SeqdslError(
            f"{path} is too large for a spec, which may have 1 MB", "give a .seq file"
        )
    return read_spec(decode_text(content, str(path)), str(path), path.parent, choose)


def read_spec(
    text: str, path: str = "<spec>", folder: Path = Path(), choose: Chooser | None = None
) -> Spec:
    lines = (
        text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    )
    places = Places(lines)
    statements, places.diagnostics, spoiled = parse_statements(lines)
    interpreter = Interpreter(places, spoiled, choose)
    for statement in statements:
        interpreter.run(statement)
    for source in interpreter.sources:
        source.folder = folder.absolute()
    spec = Spec(_main_model(interpreter), places, path)
    if spec.model is not None:
        with spec.collecting():
            spec.model.claim_layers()
            places.report_problems(_problems(spec.model, bool(places.diagnostics)), None)
    elif not places.diagnostics:
        help = "write one, such as model = Sequential([Dense(1)])"
        places.report_problems([Problem("the spec has no model", help)], None)
    return spec


def _main_model(interpreter: Interpreter) -> BaseModel | None:
    """Others may be its parts."""
    fitted = [model for model in interpreter.models if model.plan]
    for extra in fitted[1:]:
        problem = Problem("a spec fits one model", "move this one to its own spec", extra.plan)
        interpreter.places.report_problems([problem], None)
    compiled = [model for model in interpreter.models if model.compiled]
    return next(iter(fitted + compiled[::-1] + interpreter.models[::-1]), None)


def _problems(model: BaseModel, has_errors: bool) -> Iterator[Problem]:
    if model.graph.calls or not has_errors:
        for problem in check_model(model.graph, model.compiled).problems:
            yield problem._replace(subject=problem.subject or model)
    if model.plan and not isinstance(model.plan.x, Source):
        help = 'write data = Table("file.csv", target=...) and model.fit(data)'
        yield Problem("in a spec, fit takes a Table or Arrays", help, model.plan, "x")
    if model.plan and model.compiled and not has_errors:
        yield from fit_problems(model.graph, model.compiled, model.plan)
    if model.plan and not model.compiled and not has_errors:
        help = 'before it, add model.compile(optimizer="adam", loss=...)'
        yield Problem("the model is not compiled", help, model.plan)
