"""The hooks that `fit` calls."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import signature
from typing import Any, ClassVar

from seqdsl.errors import Problem, SeqdslError
from seqdsl.optimizers import Optimizer

Logs = dict[str, float]


class Callback:
    """Subclass it and override the hooks that you need, as in Keras."""

    noun: ClassVar[str] = "a callback"
    writes_files = False
    """Whether its arguments hold a path, which must stay out of an exported file."""
    model: Any = None
    params: dict[str, int]
    """The fit's `epochs`, and its `steps` in each."""
    figures: Mapping[str, bool]
    """The figures that the fit reports, and for each whether more is better."""
    say: Callable[[str], None]
    """Shows a line beside the progress."""
    memory: dict[str, Any]
    """What seqdsl's own callbacks remember between epochs, as JSON data."""
    arrays: Sequence[Any] = ()
    """What they remember that is not JSON."""

    def objections(self, figures: Mapping[str, bool], optimizer: Optimizer) -> Iterable[Problem]:
        """Why it could not work in a fit that reports these figures."""
        return ()

    def on_train_begin(self, logs: Logs) -> None: ...

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None: ...

    def on_train_batch_begin(self, batch: int, logs: Logs) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self.on_batch_end(batch, logs)

    def on_batch_begin(self, batch: int, logs: Logs) -> None: ...

    def on_batch_end(self, batch: int, logs: Logs) -> None: ...

    def on_test_begin(self, logs: Logs) -> None: ...

    def on_test_end(self, logs: Logs) -> None: ...

    def on_epoch_end(self, epoch: int, logs: Logs) -> None: ...

    def on_train_end(self, logs: Logs) -> None: ...

    def __init_subclass__(cls) -> None:
        if unknown := [n for n in vars(cls) if n.startswith("on_") and n not in vars(Callback)]:
            hooks = ", ".join(name for name in vars(Callback) if name.startswith("on_"))
            raise SeqdslError(f"fit never calls {unknown[0]}", f"its hooks are {hooks}")

    def watches_batches(self) -> bool:
        """Whether it has a batch hook, for which training must return to Python at every step."""
        hooks = [name for name in vars(Callback) if name.startswith("on_") and "batch" in name]
        return any(getattr(type(self), name) is not getattr(Callback, name) for name in hooks)


class LearningRateScheduler(Callback):
    """Sets each epoch's rate to `schedule(epoch, rate)` or `schedule(epoch)`. In Python only."""

    def __init__(self, schedule: Callable[..., float], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        optimizer = self.model.optimizer
        given = (epoch, optimizer.learning_rate)[: len(signature(self.schedule).parameters)]
        optimizer.learning_rate = float(self.schedule(*given))
        if self.verbose:
            self.say(f"Epoch {epoch + 1}: the learning rate is {optimizer.learning_rate:.3g}")

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        logs["learning_rate"] = self.model.optimizer.learning_rate


class History:
    """What `fit` returns: each figure's value after each epoch."""

    def __init__(self) -> None:
        self.params: dict[str, int] = {}
        self.epoch: list[int] = []
        self.history: dict[str, list[float]] = {}

    def add(self, epoch: int, logs: Logs) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)

    def _repr_html_(self) -> str | None:
        from seqdsl.display.notebook import history_html

        return history_html(self)
