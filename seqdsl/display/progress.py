"""How a fit is going: a bar on a terminal, and a line an epoch elsewhere. All on stderr."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from seqdsl.callbacks.base import Logs
from seqdsl.display.text import note, plain


class Silence:
    def begin(self, device: str, engine: str, epochs: range, steps: int) -> None: ...

    def advance(self, steps: int) -> None: ...

    def finish_epoch(self, epoch: int, logs: Logs) -> None: ...

    def say(self, text: str) -> None:
        print(plain(text), file=sys.stderr)


class Lines(Silence):
    def begin(self, device: str, engine: str, epochs: range, steps: int) -> None:
        self.last = epochs.stop
        print(f"Training on {device} with the {engine} engine", file=sys.stderr)

    def finish_epoch(self, epoch: int, logs: Logs) -> None:
        print(f"Epoch {epoch + 1}/{self.last} - {_figures(logs)}", file=sys.stderr)


class Bar(Lines):
    def __init__(self, stack: ExitStack) -> None:
        from rich import console, progress

        self._stack = stack
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(bar_width=20),
            progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            progress.TextColumn("{task.fields[figures]}", markup=False),
            console=console.Console(stderr=True),
            redirect_stdout=sys.stdout.isatty(),
        )

    def begin(self, device: str, engine: str, epochs: range, steps: int) -> None:
        super().begin(device, engine, epochs, steps)
        title = f"Epoch {epochs.start}/{self.last}"
        self._task = self._bar.add_task(title, total=len(epochs) * steps, figures="")
        if len(self._bar.tasks) == 1:
            self._stack.enter_context(self._bar)

    def advance(self, steps: int) -> None:
        self._bar.advance(self._task, steps)

    def finish_epoch(self, epoch: int, logs: Logs) -> None:
        title = f"Epoch {epoch + 1}/{self.last}"
        self._bar.update(self._task, description=title, figures=_figures(logs))


@contextmanager
def showing_progress(verbose: int | str, notes: Iterable[str]) -> Iterator[Silence]:
    """Notes say what was done to the data, so they are shown even when progress is not."""
    for text in notes:
        note(text)
    with ExitStack() as stack:
        if not verbose:
            yield Silence()
        else:
            yield Bar(stack) if verbose != 2 and sys.stderr.isatty() else Lines()


def show_figures(logs: Logs) -> None:
    print(_figures(logs), file=sys.stderr)


def _figures(logs: Logs) -> str:
    def spell(value: float) -> str:
        return f"{value:.4f}" if 1e-3 <= abs(value) < 1e6 or not value else f"{value:.4e}"

    return plain(" - ".join(f"{name}: {spell(value)}" for name, value in logs.items()))
