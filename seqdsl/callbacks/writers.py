"""Callbacks that write files. As in Keras, their paths start from the working directory."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY
from pathlib import Path
from typing import Annotated, Any

from seqdsl.callbacks.base import Callback, Logs
from seqdsl.callbacks.monitors import Monitor
from seqdsl.errors import Problem
from seqdsl.extras import require
from seqdsl.files import write_whole
from seqdsl.optimizers import Optimizer
from seqdsl.vocabulary.values import Natural, Rule
from seqdsl.vocabulary.word import Word

_FIELD = re.compile(r"\{(\w+)(:\d{0,2}(?:\.\d)?[dfeg]?)?\}")


class ModelCheckpoint(Monitor):
    """Saves the model after each epoch, as one file that `load_model` and `load_weights` open."""

    writes_files = True

    filepath: str
    """May hold figures, as in "model-{epoch:02d}-{val_loss:.2f}.safetensors"."""
    monitor: str = "val_loss"
    _: KW_ONLY
    save_best_only: bool = False
    """Save only when the watched figure is the best so far."""
    save_weights_only: bool = False
    """Leave out the optimizer's state."""
    initial_value_threshold: float | None = None
    """The figure that the first saved model must beat."""

    def objections(self, figures: Mapping[str, bool], optimizer: Optimizer) -> Iterator[Problem]:
        if self.save_best_only:
            yield from super().objections(figures, optimizer)
        try:
            self._path(0, dict.fromkeys(figures, 0.0))
        except (KeyError, ValueError) as error:
            help = f"it can hold epoch, {', '.join(figures)}"
            yield Problem(f"filepath cannot be filled in: {error}", help, self, "filepath")

    def on_train_begin(self, logs: Logs) -> None:
        # A second fit with the same callback must not replace a better model.
        self.memory = getattr(self, "memory", None) or {"best": self.initial_value_threshold}

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self.save_best_only:
            if not self.beats(self.value(logs), self.memory["best"]):
                return
            self.memory["best"] = self.value(logs)
        path = self._path(epoch, logs)
        self.model.save_weights(path, with_optimizer=not self.save_weights_only)
        self.announce(epoch, f"saved {path}")

    def _path(self, epoch: int, logs: Logs) -> str:
        values = {"epoch": epoch + 1, **logs}
        return _FIELD.sub(lambda m: format(values[m[1]], (m[2] or ":")[1:]), self.filepath)


class CSVLogger(Word, Callback):
    """Writes each epoch's figures to a CSV file."""

    writes_files = True

    filename: str
    """The file."""
    separator: Annotated[str, Rule("one character", lambda text: len(text) == 1)] = ","
    """What stands between values."""
    append: bool = False
    """Add to the file instead of replacing it."""

    def on_train_begin(self, logs: Logs) -> None:
        path = Path(self.filename)
        earlier = path.read_text("utf-8") if self.append and path.exists() else ""
        self.memory = {"text": earlier, "keys": None}

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        lines = io.StringIO()
        writer = csv.writer(lines, delimiter=self.separator, lineterminator="\n")
        keys = self.memory["keys"] = self.memory["keys"] or sorted(logs)
        if not self.memory["text"]:
            writer.writerow(["epoch", *keys])
        writer.writerow([epoch, *(logs.get(key, "NA") for key in keys)])
        self.memory["text"] += lines.getvalue()
        write_whole(Path(self.filename), self.memory["text"].encode())


class TensorBoard(Word, Callback):
    """Writes each epoch's figures for TensorBoard. Needs the extra `tensorboard`."""

    writes_files = True

    log_dir: str = "logs"
    """The folder, which gets `train` and `validation` inside it."""
    histogram_freq: Natural = 0
    """Write histograms of the weights every so many epochs; 0 for never."""

    def on_train_begin(self, logs: Logs) -> None:
        require("TensorBoard", "tensorboard")
        self._writers: dict[str, Any] = {}

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        for key, value in logs.items():
            split = "validation" if key.startswith("val_") else "train"
            self._writer(split).add_scalar(f"epoch_{key.removeprefix('val_')}", value, epoch)
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            for name, weight in self.model.learner().pipeline.named_weights().items():
                self._writer("train").add_histogram(name, weight, epoch)
        for writer in self._writers.values():
            writer.flush()

    def on_train_end(self, logs: Logs) -> None:
        while self._writers:
            self._writers.popitem()[1].close()

    def _writer(self, split: str) -> Any:
        from torch.utils.tensorboard import SummaryWriter

        if split not in self._writers:
            self._writers[split] = SummaryWriter(Path(self.log_dir, split))
        return self._writers[split]
