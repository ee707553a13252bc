"""The engine of several processes: each takes a part of every batch, and they pool gradients."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from seqdsl.nn.normalization import BatchNormalization
from seqdsl.training.engines.stepwise import StepwiseEngine
from seqdsl.training.examples import Examples
from seqdsl.training.step import Step
from seqdsl.training.team import Team
from seqdsl.utils.seeds import Seeds


class DataParallelEngine(StepwiseEngine):
    """Every process draws the order and the noise that a single one would."""

    def __init__(
        self,
        step: Step,
        examples: Examples,
        seeds: Seeds,
        device: torch.device,
        batch_size: int,
        team: Team,
    ) -> None:
        super().__init__(step, examples, seeds, device, batch_size)
        self.team, self._share = team, 1.0
        self._normalizing = [
            module
            for module in step.pipeline.modules()
            if isinstance(module, BatchNormalization) and module.layer.trainable
        ]

    def trace(self) -> None:
        if not self._normalizing:  # A graph cannot stop half way to pool a batch's statistics.
            super().trace()

    @contextmanager
    def running(self) -> Iterator[None]:
        for module in self._normalizing:
            module.pool = lambda statistic: _Pooled.apply(statistic, self)  # type: ignore[no-untyped-call]
        try:
            with super().running():
                yield
        finally:
            for module in self._normalizing:
                module.pool = None

    def advance(
        self, state: list[Tensor], chunk: Examples, noise: Sequence[Tensor], rates: Tensor
    ) -> tuple[list[Tensor], list[Tensor]]:
        steps = rates.shape[1]
        rows = chunk.rows // steps
        start, stop = (rows * (self.team.rank + end) // self.team.size for end in (0, 1))
        self._share = (stop - start) / rows
        # A process that a small batch leaves no row still takes part, with one that counts for 0.
        own = slice(start, max(stop, start + 1))
        part = chunk.map(lambda tensor: tensor.unflatten(0, (steps, rows))[:, own].flatten(0, 1))
        part = part.map(Tensor.contiguous)
        state, sums = super().advance(state, part, [each[:, own] for each in noise], rates)
        return state, sums if self._share else []

    def agree_on(self, gradients: list[Tensor]) -> list[Tensor]:
        """The mean over the whole batch. All go in one message, as each takes a round trip."""
        flat = torch.cat([each.reshape(-1) for each in gradients]).mul_(self._share)
        self.team.add_up(flat)
        parts = flat.split_with_sizes([each.numel() for each in gradients])
        return [part.view(each.shape) for part, each in zip(parts, gradients, strict=True)]


class _Pooled(torch.autograd.Function):
    """A mean over all the processes' rows. Its gradient is pooled in the same way."""

    @staticmethod
    def forward(ctx: Any, statistic: Tensor, engine: DataParallelEngine) -> Tensor:
        ctx.engine = engine
        return engine.agree_on([statistic])[0]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.engine.agree_on([*gradients])[0], None
