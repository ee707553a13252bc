"""Update rules, as pure functions of a weight, its gradient and the rule's memory of it.

Whatever depends only on the step's number (the learning rate, bias corrections) is worked out
beforehand in numpy and comes in as `rates`. Moving averages are kept as moving sums, whose missing
factor goes into those rates: that is Keras's arithmetic in fewer passes over the weights.
"""

import math
from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seqdsl import optimizers

Floats = NDArray[np.float64]
Update = tuple[Tensor, list[Tensor]]


class Rule:
    def __init__(self, optimizer: Any) -> None:
        self.optimizer = optimizer
        self.clips = bool(optimizer.clipnorm or optimizer.global_clipnorm or optimizer.clipvalue)

    def first_memory(self) -> list[float]:
        """What each of the tensors that the rule keeps for a weight is filled with at first."""
        raise NotImplementedError

    def scale_rates(self, rate: Floats, step: Floats) -> list[Floats]:
        """The rule's own numbers for each step, which counts from 1."""
        return [rate]

    def descend(self, gradient: Tensor, memory: Sequence[Tensor], *rates: Tensor) -> Update:
        """What to take off the weight, and the new memory."""
        raise NotImplementedError

    def rates(self, first_step: int, steps: int) -> list[Floats]:
        taken, given = range(first_step, first_step + steps), self.optimizer.learning_rate
        rate = np.array([given(n) for n in taken]) if callable(given) else np.full(steps, given)
        own = self.scale_rates(rate, np.arange(taken.start + 1.0, taken.stop + 1.0))
        return [*own, 1 - rate * decay] if (decay := self.optimizer.weight_decay) else own

    def update(
        self, weight: Tensor, gradient: Tensor, memory: Sequence[Tensor], rates: Sequence[Tensor]
    ) -> Update:
        if self.optimizer.weight_decay:
            weight, rates = weight * rates[-1], rates[:-1]
        change, memory = self.descend(gradient, memory, *rates)
        return weight - change, memory

    def clip(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        def shrinking(parts: Sequence[Tensor], most: float) -> Tensor:
            squares = [(part * part).sum() for part in parts]
            return most / sum(squares[1:], squares[0]).sqrt().clamp(min=most)

        if most := self.optimizer.clipnorm:
            return [gradient * shrinking([gradient], most) for gradient in gradients]
        if most := self.optimizer.global_clipnorm:
            factor = shrinking(gradients, most)
            return [gradient * factor for gradient in gradients]
        most = self.optimizer.clipvalue
        return [gradient.clamp(-most, most) for gradient in gradients]


@singledispatch
def rule_for(optimizer: optimizers.Optimizer) -> Rule:
    raise NotImplementedError(optimizer)


def _fade(memory: Tensor, keep: float, news: Tensor) -> Tensor:
    """`keep * memory + news`, in one pass where torch runs it."""
    return torch.add(news, memory, alpha=keep)


@rule_for.register(optimizers.SGD)
class SGD(Rule):
    optimizer: optimizers.SGD

    def first_memory(self) -> list[float]:
        return [0.0] if self.optimizer.momentum else []

    def descend(self, gradient: Tensor, memory: Sequence[Tensor], *rates: Tensor) -> Update:
        change, momentum = gradient * rates[0], self.optimizer.momentum
        if not momentum:
            return change, []
        speed = _fade(memory[0], momentum, change)
        return _fade(speed, momentum, change) if self.optimizer.nesterov else speed, [speed]


@rule_for.register(optimizers.Adam)
class Adam(Rule):
    optimizer: optimizers.Adam

    def first_memory(self) -> list[float]:
        return [0.0] * (3 if self.optimizer.amsgrad else 2)

    def scale_rates(self, rate: Floats, step: Floats) -> list[Floats]:
        first, second = self.optimizer.beta_1, self.optimizer.beta_2
        return [rate * (1 - first) / (1 - first**step) * np.sqrt((1 - second**step) / (1 - second))]

    def descend(self, gradient: Tensor, memory: Sequence[Tensor], *rates: Tensor) -> Update:
        adam = self.optimizer
        mean = _fade(memory[0], adam.beta_1, gradient)
        squares = [_fade(memory[1], adam.beta_2, gradient * gradient)]
        if adam.amsgrad:
            squares.append(torch.maximum(memory[2], squares[0]))
        divisor = squares[-1].sqrt() + adam.epsilon / math.sqrt(1 - adam.beta_2)
        return mean / divisor * rates[0], [mean, *squares]


@rule_for.register(optimizers.Nadam)
class Nadam(Rule):
    optimizer: optimizers.Nadam

    def first_memory(self) -> list[float]:
        return [0.0, 0.0]

    def scale_rates(self, rate: Floats, step: Floats) -> list[Floats]:
        first, second = self.optimizer.beta_1, self.optimizer.beta_2
        # By step 1000 the momentum is `first` to the last bit, and the product is a plain power.
        momentum = first * (1 - 0.5 * 0.96 ** np.arange(1, 1001))
        known = np.minimum(step, 999).astype(int)
        now, then = momentum[known - 1], momentum[known]
        product = np.cumprod(momentum)[known - 1] * first ** (step - known)
        unbiased = np.sqrt((1 - second**step) / (1 - second))
        return [
            rate * unbiased * (1 - first) * then / (1 - product * then),
            rate * unbiased * (1 - now) / (1 - product),
            unbiased * self.optimizer.epsilon,
        ]

    def descend(self, gradient: Tensor, memory: Sequence[Tensor], *rates: Tensor) -> Update:
        mean = _fade(memory[0], self.optimizer.beta_1, gradient)
        squares = _fade(memory[1], self.optimizer.beta_2, gradient * gradient)
        change = (mean * rates[0] + gradient * rates[1]) / (squares.sqrt() + rates[2])
        return change, [mean, squares]


@rule_for.register(optimizers.RMSprop)
class RMSprop(Rule):
    optimizer: optimizers.RMSprop

    def first_memory(self) -> list[float]:
        return [0.0] * (1 + self.optimizer.centered + bool(self.optimizer.momentum))

    def scale_rates(self, rate: Floats, step: Floats) -> list[Floats]:
        return [rate / math.sqrt(1 - self.optimizer.rho)]

    def descend(self, gradient: Tensor, memory: Sequence[Tensor], *rates: Tensor) -> Update:
        rho, momentum = self.optimizer.rho, self.optimizer.momentum
        variance = _fade(memory[0], rho, gradient * gradient)
        kept = [variance]
        if self.optimizer.centered:
            kept.append(mean := _fade(memory[1], rho, gradient))
            variance = (variance - mean * mean * (1 - rho)).relu()
        change = gradient / (variance + self.optimizer.epsilon / (1 - rho)).sqrt() * rates[0]
        if momentum:
            kept.append(change := _fade(memory[-1], momentum, change))
        return change, kept


@rule_for.register(optimizers.Adagrad)
class Adagrad(Rule):
    optimizer: optimizers.Adagrad

    def first_memory(self) -> list[float]:
        return [self.optimizer.initial_accumulator_value]

    def descend(self, gradient: Tensor, memory: Sequence[Tensor], *rates: Tensor) -> Update:
        squares = memory[0] + gradient * gradient
        return gradient / (squares + self.optimizer.epsilon).sqrt() * rates[0], [squares]
