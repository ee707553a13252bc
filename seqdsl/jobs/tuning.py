"""Searches a spec's open values with Optuna, on validation rows alone."""

import hashlib
import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any

import optuna
from optuna.trial import TrialState

from seqdsl.callbacks.base import Callback, Logs
from seqdsl.errors import DeclarationError, SeqdslError
from seqdsl.jobs.journal import finished_record, identify
from seqdsl.jobs.preparing import Ready, Request
from seqdsl.jobs.studies import open_storage, wait_for_others
from seqdsl.layers.base import Sizes
from seqdsl.spec.checks import check_model
from seqdsl.spec.choices import Choice, Open, Range
from seqdsl.spec.diagnostics import SpecError
from seqdsl.spec.heads import figures
from seqdsl.spec.interpreter import Chooser
from seqdsl.spec.loading import Spec
from seqdsl.training.engines.eager import torch_threads
from seqdsl.training.loop import DivergenceError
from seqdsl.training.material import Material, row_shapes

_DEFAULT_VALIDATION = 0.2
_REPORTS = 6  # Each is a write to the storage.
_ENDED = (TrialState.COMPLETE, TrialState.PRUNED)


@dataclass
class Search:
    read: Callable[[Chooser], Spec]
    request: Request
    metric: str
    say: Callable[[str], None]
    _materials: dict[str, Material] = field(default_factory=dict)
    _row_shapes: list[Sizes] | None = None
    _lock: Lock = field(default_factory=Lock)

    def check(self) -> None:
        """Also names the study by its spec and data, so that only the same search continues it."""
        spaces = {}

        def first(name: str, word: Open) -> Any:
            spaces[name] = repr(word)
            return word.first()

        model, plan, material = self._prepare(self.read(first))
        if not spaces:
            help = "write Choice(32, 64) or Range(1e-4, 1e-2, log=True) in place of a value"
            raise SeqdslError("the spec leaves nothing to search", help)
        rises = figures(material.checked.heads)
        if self.metric not in rises:
            raise SeqdslError(f"the model reports no {self.metric!r}", f"use {', '.join(rises)}")
        for text in material.notes:
            self.say(text)
        identity = identify(model, self.request.files(plan), self.request.seed)
        digest = hashlib.sha256(repr((identity, spaces, self.metric)).encode()).hexdigest()
        self.name, self._rises = f"seqdsl-{digest[:16]}", rises[self.metric]

    def owns(self, folder: Path) -> bool:
        """Whether the folder holds an earlier winner of this search, or one half trained."""
        earlier = finished_record(folder).get("tuning", {})
        return earlier.get("study") == self.name if earlier else (folder / "study.db").exists()

    def open_study(self, storage: str, is_shared: bool) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return optuna.create_study(
            storage=open_storage(storage, is_shared),
            study_name=self.name,
            direction="maximize" if self._rises else "minimize",
            pruner=optuna.pruners.MedianPruner(n_warmup_steps=2),
            load_if_exists=True,
        )

    def run(
        self,
        study: optuna.Study,
        trials: int | None,
        seconds: float | None,
        jobs: int,
        is_shared: bool,
    ) -> None:
        """`trials` counts those of earlier and other processes too."""
        started, own = time.monotonic(), []
        counted = (*_ENDED, *[TrialState.RUNNING] * is_shared)
        hooks = [self._announce, lambda _, trial: own.append(trial)]
        hooks += [optuna.study.MaxTrialsCallback(trials, counted)] if trials else []
        while True:
            left = trials and max(trials - len(study.get_trials(False, counted)), 0)
            with torch_threads(1):
                study.optimize(self._trial, left, seconds, jobs, callbacks=hooks)
            if is_shared:
                wait_for_others(study, self.say)
            # The trial of a process that died is made up for.
            if not trials or seconds is not None or len(study.get_trials(False, counted)) >= trials:
                break
        done = len(study.get_trials(False, _ENDED))
        self.say(f"{len(own)} trials in {time.monotonic() - started:.1f} s; {done} in all")
        if not study.get_trials(False, [TrialState.COMPLETE]):
            raise SeqdslError("no trial finished", "mend what the trials reported, or allow more")
        best = study.best_trial
        self.say(f"the best is trial {best.number + 1}, with val_{self.metric} {best.value:.4g}")

    def winner(self, study: optuna.Study) -> Spec:
        return self.read(_chooser(optuna.trial.FixedTrial(study.best_params)))

    def summary(self, study: optuna.Study) -> dict[str, Any]:
        return {
            "study": self.name,
            "trials": len(study.get_trials(False, _ENDED)),
            "pruned": len(study.get_trials(False, [TrialState.PRUNED])),
            f"val_{self.metric}": study.best_value,
            "values": study.best_params,
        }

    def _trial(self, trial: optuna.Trial) -> float:
        # By the trial's number, which no other process has: equal seeds would draw equal values.
        seed = (self.request.seed + 1000 * trial.number) % 2**32
        trial.study = copy(trial.study)
        trial.study.sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
        try:
            with torch_threads(1):
                model, plan, material = self._prepare(self.read(_chooser(trial)))
                hooks = [hook for hook in plan.hooks if not hook.writes_files]
                plan = plan.replace(verbose=0, callbacks=[*hooks, _Pruning(trial, self.metric)])
                model.train(plan, replace(material, notes=[]))
                return model.learner().figures(material.splits["validation"])[self.metric]
        except (SpecError, DeclarationError, DivergenceError) as error:
            trial.set_user_attr("failure", error.message.partition("\n")[0].removeprefix("error: "))
            raise optuna.TrialPruned from error

    def _prepare(self, spec: Spec) -> Ready:
        """Trials whose data and outputs are declared alike share one reading of it."""
        if (plan := self.request.apply(spec)) is None or spec.model is None:
            return self.request.prepare(spec)
        plan.validation_split = plan.validation_split if plan.validates else _DEFAULT_VALIDATION
        plan.refit, plan.calibrate, plan.threshold, plan.intervals = False, False, None, None
        model = spec.finish()
        rows = (plan.x, plan.validation_split, plan.validation_data, plan.class_weight)
        checked = check_model(model.graph, model.compiled, self._row_shapes)
        heads = [(h.loss, h.ending, checked.shapes.tensors.get(h.output)) for h in checked.heads]
        key = repr((rows, plan.sample_weight, heads))
        with self._lock:
            if key not in self._materials:
                material = self.request.prepare(spec).material
                material.splits.pop("test", None)
                self._row_shapes = self._row_shapes or row_shapes(material.schema)
                self._materials = {**dict(list(self._materials.items())[-3:]), key: material}
            return Ready(model, plan, self._materials[key])

    def _announce(self, study: optuna.Study, trial: optuna.trial.FrozenTrial) -> None:
        outcome = trial.user_attrs.get("failure", "pruned")
        if trial.state == TrialState.COMPLETE:
            outcome = f"val_{self.metric} {trial.value:.4g} (best {study.best_value:.4g})"
        self.say(f"trial {trial.number + 1}: {outcome}")


class _Pruning(Callback):
    def __init__(self, trial: optuna.Trial, metric: str) -> None:
        self.trial, self.key = trial, f"val_{metric}"

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        """By the share of the fit that is done, so that trials of other lengths compare."""
        before, now = (_REPORTS * n // self.params["epochs"] for n in (epoch, epoch + 1))
        if before < now < _REPORTS:
            self.trial.report(logs[self.key], now)
            if self.trial.should_prune():
                raise optuna.TrialPruned


def _chooser(trial: optuna.trial.BaseTrial) -> Chooser:
    def choose(name: str, word: Open) -> Any:
        if isinstance(word, Choice):
            plain = all(isinstance(option, str | int | float) for option in word.options)
            labels = list(word.options if plain else range(len(word.options)))
            return word.options[labels.index(trial.suggest_categorical(name, labels))]
        assert isinstance(word, Range)
        low, high, step = word.low, word.high, word.step
        if isinstance(low, int) and isinstance(high, int) and not isinstance(step, float):
            return trial.suggest_int(name, low, high, step=step or 1, log=word.log)
        return float(f"{trial.suggest_float(name, low, high, step=step, log=word.log):.4g}")

    return choose
