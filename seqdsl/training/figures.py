"""The loss and metrics of many rows, as sums that stay on the device until they are read."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from seqdsl.callbacks.base import Logs
from seqdsl.nn.head import Head
from seqdsl.nn.pipeline import Pipeline
from seqdsl.training.team import Team


def measure(
    heads: Sequence[Head],
    raw: Sequence[Tensor],
    truths: Sequence[Tensor],
    weights: Tensor | None,
    penalty: Tensor | None,
) -> list[Tensor]:
    """`truths` are spread out, and `penalty` is the mean over these rows' steps."""
    sums = [x for each in zip(heads, raw, truths, strict=True) for x in Head.sums(*each, weights)]
    return sums if penalty is None else [*sums, penalty * len(raw[0])]


class Totals:
    def __init__(self, pipeline: Pipeline) -> None:
        self.heads, self.names = pipeline.heads, pipeline.figure_names
        self.rows = 0
        self._sums: list[Tensor] = []

    def add(self, sums: Sequence[Tensor], rows: int) -> None:
        """`sums` is empty where other processes have all of these rows."""
        self.rows += rows
        if not sums:
            return
        if self._sums:
            torch._foreach_add_(self._sums, list(sums))
        else:
            self._sums = [each.to(torch.float64, copy=True) for each in sums]

    def pool(self, team: Team) -> None:
        """Add what the other processes have summed."""
        if team.size > 1:
            parts = filter(None, team.gather([each.cpu() for each in self._sums]))
            self._sums = [torch.stack(each).sum(0) for each in zip(*parts, strict=True)]

    def logs(self) -> Logs:
        """Reading them is what waits for a GPU."""
        flat = torch.cat([each.reshape(-1) for each in self._sums]).numpy(force=True)
        ends = accumulate(each.numel() for each in self._sums)
        sums = (
            flat[end - each.numel() : end].reshape(each.shape)
            for each, end in zip(self._sums, ends, strict=True)
        )
        total, losses, metrics = 0.0, [], []
        for head in self.heads:
            losses.append(float(next(sums)) / self.rows)
            total += head.weight * losses[-1]
            metrics += [meter.figure(next(sums), self.rows) for meter in head.meters]
        total += float(next(sums, 0.0)) / self.rows
        figures = [total, *(losses if len(losses) > 1 else ()), *metrics]
        return dict(zip(self.names, figures, strict=True))
