"""The epoch loop."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from seqdsl.callbacks.base import Callback, History, Logs
from seqdsl.errors import SeqdslError
from seqdsl.nn.rules import rule_for
from seqdsl.spec.heads import figures
from seqdsl.spec.methods import Fit
from seqdsl.training.adapting import adapt_remaining
from seqdsl.training.engines.choice import choose_device, choose_engine
from seqdsl.training.examples import Examples, Supply
from seqdsl.training.figures import Totals
from seqdsl.training.inference import evaluate
from seqdsl.training.learner import Learner


class Progress(Protocol):
    def begin(self, device: str, engine: str, epochs: range, steps: int) -> None: ...

    def advance(self, steps: int) -> None: ...

    def finish_epoch(self, epoch: int, logs: Logs) -> None: ...

    def say(self, text: str) -> None: ...


class Journal(Protocol):
    """Keeps a fit's progress, so that it can go on after the process has died."""

    def restore(self) -> None: ...

    def resume(self, history: History, hooks: Sequence[Callback]) -> None: ...

    def is_due(self) -> bool: ...

    def write(self, history: History, hooks: Sequence[Callback]) -> None: ...


class DivergenceError(SeqdslError, ArithmeticError):
    """The loss or the weights are no longer numbers."""


def fit(
    model: Any, learner: Learner, plan: Fit, progress: Progress, journal: Journal | None
) -> History:
    """`model` is what callbacks see: its `optimizer` and `stop_training` are obeyed."""
    device, started = choose_device(plan.device, learner.team), time.perf_counter()
    learner.adjust(())
    try:
        learner.pipeline.to(device).train()
        learner.is_training = True
        training = _Training(model, learner, plan, progress, device)
        with training.engine.running():
            history = training.run(journal)
    finally:
        learner.is_training = False
        learner.pipeline.cpu().eval()
    if plan.calibrate or plan.intervals or plan.threshold is not None:
        learner.fit_uncertainty(plan)
    seconds = time.perf_counter() - started
    learner.about = {"device": device.type, "engine": training.engine.name, "fit_seconds": seconds}
    learner.about |= {"processes": learner.team.size} if learner.team.size > 1 else {}
    return history


class _Training:
    def __init__(
        self, model: Any, learner: Learner, plan: Fit, progress: Progress, device: torch.device
    ) -> None:
        self.model, self.learner, self.plan, self.progress = model, learner, plan, progress
        self.batch_size, leads = plan.batch_size or 32, learner.team.leads
        # A stand-in keeps each callback's place, by which a checkpoint knows it.
        self.hooks = [hook if leads or not hook.writes_files else Callback() for hook in plan.hooks]
        self.batch_hooks = [hook for hook in self.hooks if hook.watches_batches()]
        self.supply = learner.supply("train")
        self.sample = next(self._pieces(0))
        pipeline, rule = learner.pipeline, rule_for(model.optimizer)
        pipeline.encoder.expect(self.sample.inputs, self._all_inputs())
        adapt_remaining(pipeline, self.supply)
        self.engine = choose_engine(
            pipeline, rule, self.sample, plan, learner.seeds, device, learner.team
        )
        self.validation = learner.supply("validation") if plan.validates else None
        if isinstance(self.validation, Examples):
            self.validation = self.engine.place(self.validation)
        self.chunk_steps = 1 if self.batch_hooks else self.engine.chunk_steps

    def run(self, journal: Journal | None) -> History:
        history, epochs = History(), range(self.plan.initial_epoch, self.plan.epochs)
        steps = -(-self.supply.rows // self.batch_size)
        self.model.stop_training, self.model.history = False, history
        history.params = {"epochs": epochs.stop, "steps": steps}
        for hook in self.hooks:
            hook.model, hook.params = self.model, history.params
            hook.figures = figures(self.learner.checked.heads, self.plan.validates)
            hook.say = self.progress.say
            hook.on_train_begin({})
        if journal:
            journal.resume(history, self.hooks)
            epochs = epochs[len(history.epoch) :]
        self._load()
        device, processes = self.engine.device.type, self.learner.team.size
        place = f"{device} in {processes} processes" if processes > 1 else device
        self.progress.begin(place, self.engine.name, epochs, steps)
        logs: Logs = {}
        try:
            for epoch in epochs:
                logs = self._epoch(epoch)
                history.add(epoch, logs)
                self.progress.finish_epoch(epoch, logs)
                if self.model.stop_training:
                    break
                if journal and journal.is_due():
                    if not self.hooks:
                        self._store()
                    journal.write(history, self.hooks)
        except KeyboardInterrupt:
            self._store()
            raise
        if not self.hooks:
            self._store()
        for hook in self.hooks:
            hook.on_train_end(logs)
        return history

    def _epoch(self, epoch: int) -> Logs:
        if self.hooks:
            for hook in self.hooks:
                hook.on_epoch_begin(epoch, {})
            self._load()
        learner, totals = self.learner, Totals(self.learner.pipeline)
        for number, rows in enumerate(self._chunks()):
            for hook in self.batch_hooks:
                hook.on_train_batch_begin(number, {})
            totals.add(self.engine.run(rows, learner.steps), rows.numel())
            learner.steps += len(rows)
            self.progress.advance(len(rows))
            if self.batch_hooks and self._after_batch(number, totals.logs()):
                break
        learner.epochs += 1
        totals.pool(learner.team)
        logs = totals.logs()
        if not math.isfinite(logs["loss"]):
            raise self._diverged(f"the loss became {logs['loss']} in epoch {epoch + 1}")
        if self.hooks or self.validation:
            self._store()
        if self.validation:
            logs |= {f"val_{key}": value for key, value in self._validate(self.validation).items()}
        for hook in self.hooks:
            hook.on_epoch_end(epoch, logs)
        return logs

    def _validate(self, examples: Supply) -> Logs:
        for hook in self.hooks:
            hook.on_test_begin({})
        logs = evaluate(self.learner.pipeline, examples, self.learner.team)
        for hook in self.hooks:
            hook.on_test_end(logs)
        return logs

    def _pieces(self, epoch: int | None) -> Iterator[Examples]:
        """Shuffled for that epoch or, with None, in the table's order."""
        rng = None if epoch is None else self.learner.seeds.generator("pieces", epoch)
        return self.supply.pieces(self.batch_size, rng)

    def _all_inputs(self) -> Iterator[list[Tensor]]:
        yield from (piece.inputs for piece in self._pieces(0))

    def _chunks(self) -> Iterator[Tensor]:
        """Whole batches, many at a time; then the last, smaller one."""
        epoch, shuffle = self.learner.epochs, self.plan.shuffle
        for piece in self._pieces(epoch if shuffle else None):
            if piece is not self.sample:
                self.engine.take_up(piece)
            order = self.engine.order(epoch, shuffle)
            whole = len(order) - len(order) % self.batch_size
            if whole:
                yield from torch.split(order[:whole].view(-1, self.batch_size), self.chunk_steps)
            if whole < len(order):
                yield order[None, whole:]

    def _after_batch(self, number: int, logs: Logs) -> bool:
        self._store()
        for hook in self.batch_hooks:
            hook.on_train_batch_end(number, logs)
        self._load()
        return bool(self.model.stop_training)

    def _load(self) -> None:
        self.engine.load(self.engine.step.load(self.learner.memory))

    def _store(self) -> None:
        if not all(tensor.isfinite().all() for tensor in self.engine.state):
            raise self._diverged("the weights are no longer finite")
        self.learner.memory |= self.engine.step.store(self.engine.state)

    def _diverged(self, message: str) -> DivergenceError:
        help = "lower the learning rate, or give the optimizer clipnorm=1"
        for what, tensors in {
            "inputs": self.sample.inputs,
            "targets": self.sample.truths,
        }.items():
            floats = [each for each in tensors if each.is_floating_point()]
            largest = max((float(each.abs().max()) for each in floats), default=0.0)
            scaled = what == "targets" and all(
                head.is_scaled for head in self.learner.pipeline.heads
            )
            if largest > 100 and not scaled:
                help = f"the {what} reach {largest:.3g}: scale them to about 1, or {help}"
        return DivergenceError(message, help)
