"""Updates that overwrite the weights. Adam's is torch's fused kernel, which makes a single pass."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from seqdsl.nn.rules import Adam, Rule

Update = Callable[[list[Tensor], Sequence[float]], None]
"""Takes the gradients and one step's rates."""

# So late a step that the kernel corrects no bias: the rule's rates do that, in Keras's way.
_LATE = 1e30


def has_kernel(rule: Rule) -> bool:
    return isinstance(rule, Adam) and not rule.optimizer.amsgrad


@contextmanager
def updating(rule: Rule, weights: list[Tensor], memories: list[list[Tensor]]) -> Iterator[Update]:
    if has_kernel(rule):
        with _fused(rule, weights, memories) as fused:
            yield fused
        return

    def update(gradients: list[Tensor], rates: Sequence[float]) -> None:
        scalars = weights[0].new_tensor(rates).unbind()
        for weight, gradient, memory in zip(weights, gradients, memories, strict=True):
            moved, kept = rule.update(weight, gradient, memory, scalars)
            torch._foreach_copy_([weight, *memory], [moved, *kept])

    yield update


@contextmanager
def _fused(rule: Rule, weights: list[Tensor], memories: list[list[Tensor]]) -> Iterator[Update]:
    """The rule keeps moving sums and the kernel moving averages, so memory is lent in its units."""
    adam, (means, squares) = rule.optimizer, map(list, zip(*memories, strict=True))
    first, second = 1 - adam.beta_1, 1 - adam.beta_2
    steps = [weights[0].new_full((), _LATE)] * len(weights)
    fixed = {"beta1": adam.beta_1, "beta2": adam.beta_2, "eps": adam.epsilon}
    fixed |= {"amsgrad": False, "maximize": False}

    def update(gradients: list[Tensor], rates: Sequence[float]) -> None:
        rate = rates[0] * second**0.5 / first
        decay = (1 - rates[1]) / rate if adam.weight_decay and rate else 0.0
        torch._fused_adamw_(
            weights, gradients, means, squares, [], steps, lr=rate, weight_decay=decay, **fixed
        )

    tensors, factors = means + squares, [first] * len(means) + [second] * len(squares)
    torch._foreach_mul_(tensors, factors)
    try:
        yield update
    finally:
        torch._foreach_div_(tensors, factors)
