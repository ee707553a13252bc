"""Optimisers, with Keras's formulas and defaults."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY
from typing import ClassVar

from seqdsl.errors import Problem
from seqdsl.optimizers.schedules import Schedule
from seqdsl.vocabulary.publishing import publish
from seqdsl.vocabulary.values import NonNegative, Positive, Probability, Share
from seqdsl.vocabulary.word import Named


class Optimizer(Named, abstract=True):
    """Turns gradients into changes of the weights."""

    noun = "an optimizer"
    old_arguments: ClassVar[Mapping[str, str]] = {"lr": "learning_rate"}

    learning_rate: NonNegative | Schedule = 0.001
    """The size of a step."""
    _: KW_ONLY
    weight_decay: NonNegative | None = None
    """Shrinks each weight by this times the learning rate, apart from the gradient."""
    clipnorm: Positive | None = None
    """The most that each weight's gradient may measure."""
    clipvalue: Positive | None = None
    """The most that any element of a gradient may be."""
    global_clipnorm: Positive | None = None
    """The most that all gradients together may measure."""

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return (cls.__name__.lower(),)

    def problems(self) -> Iterator[Problem]:
        clips = [each for each in self.fields if "clip" in each and getattr(self, each)]
        if len(clips) > 1:
            yield Problem(f"{' and '.join(clips)} exclude each other", "keep one", self, clips[1])


class SGD(Optimizer):
    """Gradient descent, with optional momentum."""

    learning_rate: NonNegative | Schedule = 0.01
    momentum: Probability = 0.0
    """The share of the last change that is added to the next."""
    nesterov: bool = False
    """Take the gradient where the momentum leads."""


class Moments(Optimizer, abstract=True):
    """Scales steps by moving averages of the gradient and of its square."""

    beta_1: Share = 0.9
    """The memory of the average gradient."""
    beta_2: Share = 0.999
    """The memory of the average squared gradient."""
    epsilon: Positive = 1e-7
    """Keeps the divisor above zero."""


class Adam(Moments):
    """Adam (Kingma and Ba, 2014)."""

    amsgrad: bool = False
    """Divide by the largest average square so far."""


class AdamW(Adam):
    """Adam with weight decay (Loshchilov and Hutter, 2019)."""

    weight_decay: NonNegative = 0.004
    _: KW_ONLY
    beta_1: Share = 0.9
    beta_2: Share = 0.999
    epsilon: Positive = 1e-7
    amsgrad: bool = False


class Nadam(Moments):
    """Adam with Nesterov momentum (Dozat, 2016)."""


class RMSprop(Optimizer):
    """Divides the gradient by the root of a moving average of its square."""

    rho: Share = 0.9
    """The memory of the average."""
    momentum: Probability = 0.0
    """The share of the last change that is added to the next."""
    epsilon: Positive = 1e-7
    """Keeps the divisor above zero."""
    centered: bool = False
    """Divide by the gradient's deviation instead."""


class Adagrad(Optimizer):
    """Divides the gradient by the root of the sum of all its squares so far."""

    initial_accumulator_value: NonNegative = 0.1
    """What the sum starts at."""
    epsilon: Positive = 1e-7
    """Keeps the divisor above zero."""


publish(globals())
