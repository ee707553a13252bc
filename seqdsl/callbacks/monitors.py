"""Callbacks that watch one figure and act when it stops improving."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY
from typing import Any, Literal

from seqdsl.callbacks.base import Callback, Logs
from seqdsl.errors import Problem, did_you_mean
from seqdsl.optimizers import Optimizer
from seqdsl.vocabulary.values import Natural, NonNegative, Share
from seqdsl.vocabulary.word import Word


class Monitor(Word, Callback, abstract=True):
    """Remembers the best value of a figure."""

    noun = Callback.noun

    _: KW_ONLY
    monitor: str = "val_loss"
    """The figure to watch, named as in the history."""
    verbose: Literal[0, 1, 2] = 0
    """Above 0, it says what it does."""
    mode: Literal["auto", "min", "max"] = "auto"
    """Whether less or more is better; "auto" knows for the loss and every metric."""

    def objections(self, figures: Mapping[str, bool], optimizer: Optimizer) -> Iterator[Problem]:
        if self._key(figures) not in figures:
            help = did_you_mean(self.monitor, figures) or f"watch one of {', '.join(figures)}"
            if self._key(figures).removeprefix("val_") in figures:
                help = "give fit a validation_split, or watch the figure without val_"
            yield Problem(f"training will report no {self.monitor!r}", help, self, "monitor")

    def on_train_begin(self, logs: Logs) -> None:
        self.memory: dict[str, Any] = {"best": None, "wait": 0}

    def value(self, logs: Logs) -> float:
        return logs[self._key(logs)]

    def beats(self, value: float, best: float | None, margin: float = 0.0) -> bool:
        rises = (
            self.figures.get(self._key(self.figures)) if self.mode == "auto" else self.mode == "max"
        )
        if best is None:
            return not math.isnan(value)
        return value - margin > best if rises else value + margin < best

    def announce(self, epoch: int, text: str) -> None:
        if self.verbose:
            self.say(f"Epoch {epoch + 1}: {text}")

    def _key(self, known: Mapping[str, object]) -> str:
        """Older programs compile with "accuracy" and watch "val_acc"."""
        spelled_out = f"{self.monitor}uracy"
        return spelled_out if self.monitor not in known and spelled_out in known else self.monitor


class EarlyStopping(Monitor):
    """Stops training when a figure has stopped improving."""

    monitor: str = "val_loss"
    min_delta: NonNegative = 0.0
    """A smaller change is no improvement."""
    patience: Natural = 0
    """Epochs without improvement to wait."""
    _: KW_ONLY
    baseline: float | None = None
    """Improvements count only once the figure is better than this."""
    restore_best_weights: bool = False
    """End with the best epoch's weights instead of the last one's."""
    start_from_epoch: Natural = 0
    """Epochs to let pass before watching."""

    stopped_epoch = 0

    @property
    def best_epoch(self) -> int:
        """Counted from 0."""
        return int(self.memory.get("epoch", 0))

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if epoch < self.start_from_epoch:
            return
        memory, value = self.memory, self.value(logs)
        memory["wait"] += 1
        if self.beats(value, memory["best"], self.min_delta):
            memory.update(best=value, epoch=epoch)
            if self.restore_best_weights:
                self.arrays = self.model.get_weights()
            if self.beats(value, self.baseline, self.min_delta):
                memory["wait"] = 0
        elif memory["wait"] >= self.patience and epoch > 0:
            self.stopped_epoch, self.model.stop_training = epoch, True
            self.announce(epoch, "early stopping")

    def on_train_end(self, logs: Logs) -> None:
        if self.restore_best_weights and "epoch" in self.memory:
            self.model.set_weights(self.arrays)
            self.announce(self.memory["epoch"], "the best, so its weights are restored")


class ReduceLROnPlateau(Monitor):
    """Lowers the learning rate when a figure has stopped improving."""

    monitor: str = "val_loss"
    factor: Share = 0.1
    """Multiplies the rate."""
    patience: Natural = 10
    """Epochs without improvement to wait."""
    _: KW_ONLY
    min_delta: NonNegative = 1e-4
    """A smaller change is no improvement."""
    cooldown: Natural = 0
    """Epochs to let pass after lowering the rate."""
    min_lr: NonNegative = 0.0
    """The lowest rate."""

    def objections(self, figures: Mapping[str, bool], optimizer: Optimizer) -> Iterator[Problem]:
        yield from super().objections(figures, optimizer)
        if callable(optimizer.learning_rate):
            yield Problem("the learning rate follows a schedule", "use one or the other", self)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        memory, value = self.memory, self.value(logs)
        rate = logs["learning_rate"] = self.model.optimizer.learning_rate
        memory["resting"] = max(memory.get("resting", 0) - 1, 0)
        if self.beats(value, memory["best"], self.min_delta):
            memory.update(best=value, wait=0)
        elif not memory["resting"]:
            memory["wait"] += 1
            if memory["wait"] >= self.patience and rate > self.min_lr:
                rate = self.model.optimizer.learning_rate = max(rate * self.factor, self.min_lr)
                memory.update(resting=self.cooldown, wait=0)
                self.announce(epoch, f"the learning rate is now {rate:.3g}")
