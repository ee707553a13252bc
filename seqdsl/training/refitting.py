"""Trains again from the start, on the held-out rows too, for as long as those showed was best."""

from typing import Any

from seqdsl.callbacks import EarlyStopping, History, LearningRateScheduler
from seqdsl.features.rows import Split
from seqdsl.nn.base import copy_in, copy_out
from seqdsl.spec.methods import Fit
from seqdsl.training import loop
from seqdsl.training.learner import Learner


class Refit:
    """Made before the first fit, to remember where that started."""

    def __init__(self, model: Any, learner: Learner) -> None:
        self.model, self.learner = model, learner
        self.weights = copy_out(learner.pipeline.named_weights())
        self.start = dict(learner.memory), learner.steps, learner.epochs

    def run(self, plan: Fit, rows: Split, history: History, progress: loop.Progress) -> None:
        learner, epochs = self.learner, len(history.epoch)
        for hook in plan.hooks:
            if isinstance(hook, EarlyStopping) and hook.restore_best_weights:
                epochs = max(hook.best_epoch - plan.initial_epoch, 0) + 1
        rates = history.history.get("learning_rate")
        again = Fit(None, None, plan.batch_size, epochs, shuffle=plan.shuffle).replace(
            callbacks=[LearningRateScheduler(lambda epoch: rates[epoch])] if rates else None,
            **{name: getattr(plan, name) for name in ("device", "engine", "precision")},
        )
        # Figures and calibration need rows that the weights have not seen, so the first fit's stay.
        scores, fitted, seconds = learner.scores(), learner.published, learner.about["fit_seconds"]
        kept = {"test": learner.splits["test"]} if plan.refit != "all" and "test" in scores else {}
        learner.splits, learner.stored_scores = {"train": rows, **kept}, scores
        copy_in(learner.pipeline.named_weights(), self.weights)
        learner.memory, learner.steps, learner.epochs = self.start
        if plan.verbose:
            progress.say(f"Refitting on all {len(rows):,} rows, for {epochs} epochs")
        loop.fit(self.model, learner, again, progress, None)
        learner.adjust(fitted.uncertainty)
        learner.about["fit_seconds"] += seconds
        self.model.history = history
