"""Learnt vectors for a table's numbers: `[N, k]` to `[N, k * dimensions]`."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from seqdsl.runtime.schema import NumberEmbedding

_MOST_ROWS_FOR_BINS = 200_000
_NARROWEST_BIN = 1e-5


class Embedding(nn.Module):
    """Expands each number into `size` values, then maps those by a kernel of the column's own."""

    def __init__(self, declared: NumberEmbedding, columns: Sequence[int]) -> None:
        super().__init__()
        self.columns = nn.Buffer(torch.tensor(columns), persistent=False)
        self.kernel = nn.Parameter(torch.zeros(len(columns), declared.size, declared.dimensions))

    def adapt(self, numbers: Tensor) -> None:
        """Look over the training rows."""

    def prepare(self, numbers: Tensor) -> Tensor:
        return numbers.index_select(1, self.columns)[..., None]

    def forward(self, expanded: Tensor) -> Tensor:
        return torch.bmm(expanded.transpose(0, 1), self.kernel).transpose(0, 1).flatten(1)


class PiecewiseLinear(Embedding):
    """A ramp from 0 to 1 across each bin (Gorishniy et al., 2022). It starts out as nothing."""

    def __init__(self, declared: NumberEmbedding, columns: Sequence[int]) -> None:
        super().__init__(declared, columns)
        self.starts = nn.Buffer(torch.zeros(len(columns), declared.size))
        self.slopes = nn.Buffer(torch.zeros(len(columns), declared.size))

    def adapt(self, numbers: Tensor) -> None:
        if self.slopes.any():
            return
        sample = numbers[:: 1 + len(numbers) // _MOST_ROWS_FOR_BINS].numpy()
        for row, column in enumerate(self.columns.tolist()):
            edges = torch.from_numpy(_apart(_edges(sample[:, column], self.starts.shape[1])))
            self.starts[row, : len(edges) - 1] = edges[:-1]
            self.slopes[row, : len(edges) - 1] = 1 / edges.diff().clamp(min=1e-15)

    def prepare(self, numbers: Tensor) -> Tensor:
        return ((super().prepare(numbers) - self.starts) * self.slopes).clamp(0, 1)


class Periodic(Embedding):
    """Waves whose frequencies and phases are learnt (Holzmüller et al., 2024)."""

    def __init__(
        self, declared: NumberEmbedding, columns: Sequence[int], rng: np.random.Generator
    ) -> None:
        super().__init__(declared, columns)
        shape = (len(columns), declared.size)

        def parameter(values: np.ndarray) -> nn.Parameter:
            return nn.Parameter(torch.from_numpy(values).float())

        self.frequencies = parameter(rng.normal(0, 2 * math.pi * declared.sigma, shape))
        self.phases = parameter(rng.uniform(-math.pi, math.pi, shape))
        self.kernel = parameter(rng.uniform(-1, 1, self.kernel.shape) / math.sqrt(declared.size))

    def forward(self, numbers: Tensor) -> Tensor:
        return super().forward((numbers * self.frequencies + self.phases).cos())


def _edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Quantiles in which no value counts for more than a bin, so that a spike wastes none."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= bins + 1:
        return distinct
    for _ in range(8):
        counts = np.minimum(counts, counts.sum() / bins)
    reached = np.cumsum(counts)
    chosen = np.searchsorted(reached, np.linspace(0, reached[-1], bins + 1))
    return np.unique(distinct[np.minimum(chosen, len(distinct) - 1)])


def _apart(edges: np.ndarray) -> np.ndarray:
    """Scaling can round equal numbers differently, and a bin between those would magnify that."""
    least = _NARROWEST_BIN * min(float(np.abs(edges).max()), 1)
    return np.compress(np.append(True, np.diff(edges) > least), edges)
