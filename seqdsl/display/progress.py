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

    def say(self, text: str) -> None: ...


class Remarks(Silence):
    def say(self, text: str) -> None:
        print(plain(text), file=sys.stderr)


class Lines(Remarks):
    def begin(self, device: str, engine: str, epochs: range, steps: int) -> None:
        self.last = epochs.stop
        print(f"Training on {device} with the {engine} engine", file=sys.stderr)

    def finish_epoch(self, epoch: int, logs: Logs) -> None:
        print(f"Epoch {epoch + 1}/{self.last} - {_figures(logs)}", file=sys.stderr)


class Bar(Lines):
    def __init__(self, stack: ExitStack) -> None:
        from rich import console, live, progress, text

        self._stack, self._figures = stack, text.Text()
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        )
        self._live = live.Live(
            console.Group(self._bar, self._figures),
            console=console.Console(stderr=True),
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=10,
        )

    def begin(self, device: str, engine: str, epochs: range, steps: int) -> None:
        super().begin(device, engine, epochs, steps)
        title = f"Epoch {epochs.start}/{self.last}"
        self._task = self._bar.add_task(title, total=len(epochs) * steps)
        if len(self._bar.tasks) == 1:
            self._stack.enter_context(self._live)

    def advance(self, steps: int) -> None:
        self._bar.advance(self._task, steps)

    def finish_epoch(self, epoch: int, logs: Logs) -> None:
        title = f"Epoch {epoch + 1}/{self.last}"
        self._bar.update(self._task, description=title)
        self._figures.plain = _figures(logs)


@contextmanager
def showing_progress(verbose: int | str, notes: Iterable[str], speaks: bool) -> Iterator[Silence]:
    """Notes say what was done to the data, so they are shown even when progress is not."""
    for text in notes if speaks else ():
        note(text)
    with ExitStack() as stack:
        if not (speaks and verbose):
            yield Remarks() if speaks else Silence()
        else:
            yield Bar(stack) if verbose != 2 and sys.stderr.isatty() else Lines()


def show_figures(logs: Logs) -> None:
    print(_figures(logs), file=sys.stderr)


def _figures(logs: Logs) -> str:
    def spell(value: float) -> str:
        return f"{value:.4f}" if 1e-3 <= abs(value) < 1e6 or not value else f"{value:.4e}"

    return plain(" - ".join(f"{name}: {spell(value)}" for name, value in logs.items()))
