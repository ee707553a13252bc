"""Learning rates that change from step to step."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Self

from seqdsl.errors import Problem
from seqdsl.vocabulary.publishing import publish
from seqdsl.vocabulary.values import Count, Natural, NonNegative, Positive
from seqdsl.vocabulary.word import Word


class Schedule(Word, abstract=True):
    """Called with the number of steps taken so far, gives the next step's learning rate."""

    noun = "a schedule such as CosineDecay(0.01, 1000)"

    initial_learning_rate: NonNegative
    """The rate of the first step."""
    decay_steps: Count
    """The steps (batches, not epochs) that the decay takes."""

    def __call__(self, step: int) -> float:
        raise NotImplementedError

    def stretched(self, factor: float) -> Self:
        """The same curve over that many times the steps."""
        lengths = {name: getattr(self, name) for name in self.fields if name.endswith("_steps")}
        return self.replace(**{name: math.ceil(steps * factor) for name, steps in lengths.items()})


class ExponentialDecay(Schedule):
    """Multiplies the rate by `decay_rate` every `decay_steps`."""

    decay_rate: Positive
    """The factor."""
    staircase: bool = False
    """Fall in jumps instead of smoothly."""

    def __call__(self, step: int) -> float:
        periods = step // self.decay_steps if self.staircase else step / self.decay_steps
        return float(self.initial_learning_rate * self.decay_rate**periods)


class CosineDecay(Schedule):
    """Falls along half a cosine wave, after an optional linear warm-up."""

    alpha: NonNegative = 0.0
    """The last rate, as a share of the highest."""
    _: KW_ONLY
    warmup_target: NonNegative | None = None
    """The rate to rise to before falling."""
    warmup_steps: Natural = 0
    """The steps that the rise takes, before `decay_steps` begin."""

    def __call__(self, step: int) -> float:
        peak = start = self.initial_learning_rate
        if self.warmup_target is not None:
            peak = self.warmup_target
            if step < self.warmup_steps:
                return start + (peak - start) * step / self.warmup_steps
            step -= self.warmup_steps
        wave = (1 + math.cos(math.pi * min(step / self.decay_steps, 1))) / 2
        return peak * (self.alpha + (1 - self.alpha) * wave)

    def problems(self) -> Iterator[Problem]:
        if self.warmup_steps and self.warmup_target is None:
            help = "add warmup_target= with the rate to rise to"
            yield Problem("a warm-up needs a rate to reach", help, self, "warmup_steps")


publish(globals())
