"""The `seqdsl` command."""

import gc
import re
import signal
import sys
from io import TextIOWrapper
from typing import Any

import click

from seqdsl import __version__
from seqdsl.cli.check import check
from seqdsl.cli.drift import drift
from seqdsl.cli.evaluate import evaluate
from seqdsl.cli.explain import explain
from seqdsl.cli.export import export
from seqdsl.cli.import_ import import_
from seqdsl.cli.init import init
from seqdsl.cli.inspect import inspect
from seqdsl.cli.predict import predict
from seqdsl.cli.serve import serve
from seqdsl.cli.train import train
from seqdsl.cli.tune import tune
from seqdsl.display.text import plain
from seqdsl.errors import DeclarationError, SeqdslError
from seqdsl.spec.diagnostics import SpecError

_USER_ERROR, _INTERRUPTED = 2, 130
_NO_MEMORY = re.compile("out of memory|allocate memory|bad_alloc")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the work, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):  # A label that it cannot show is escaped.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except SpecError as error:
            message = str(error)
        except DeclarationError as error:
            message = "\n".join(f"error: {SeqdslError(p.message, p.help)}" for p in error.problems)
        except SeqdslError as error:
            message = f"error: {error}"
        except BrokenPipeError:  # As from `| head`, which click ends quietly.
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = f"error: {place}{error.strerror or error}"
        except KeyboardInterrupt:
            print("Stopped.", file=sys.stderr)
            raise click.exceptions.Exit(_INTERRUPTED) from None
        except Exception as error:
            # torch and onnxruntime each have their own error for it.
            if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
                raise
            message = "error: out of memory\nhelp: use fewer units, or a smaller batch_size"
        print(plain(message), file=sys.stderr)
        raise click.exceptions.Exit(_USER_ERROR)


@click.group(
    cls=_Commands,
    commands=[
        init,
        check,
        train,
        tune,
        export,
        predict,
        evaluate,
        inspect,
        explain,
        drift,
        import_,
        serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="seqdsl")
def main() -> None:
    """Train a network from a spec, and get one ONNX file that scores raw records."""


def run() -> None:
    """The entry point. Collecting garbage as torch loads, and at exit, is a fifth of a run."""
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are cleared away.
    try:
        main(prog_name="seqdsl")
    finally:
        gc.freeze()
