"""Joins a table's scaled numbers and category slots into the row that the first layer reads."""

from collections.abc import Iterable, Sequence
from itertools import compress, count
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqdsl.initializers import RandomUniform
from seqdsl.nn.initializers import first_values
from seqdsl.runtime.schema import CategoryColumn, Schema


class OneHot(nn.Module):
    def __init__(self, column: CategoryColumn) -> None:
        super().__init__()
        vectors = _with_average(torch.eye(len(column.shares)), torch.tensor([column.shares]))
        self.vectors = nn.Buffer(vectors, persistent=False)

    def forward(self, slots: Tensor) -> Tensor:
        return F.embedding(slots, self.vectors)


class Embedded(nn.Module):
    def __init__(self, column: CategoryColumn, rng: np.random.Generator) -> None:
        super().__init__()
        shape = (len(column.shares), column.dimensions or 0)
        self.shares = nn.Buffer(torch.tensor([column.shares]), persistent=False)
        self.vectors = nn.Parameter(torch.from_numpy(first_values(RandomUniform(), shape, rng)))
        # A later fit can bring labels that the first one never saw.
        self.meets_unseen = False

    def forward(self, slots: Tensor) -> Tensor:
        if self.training and not self.meets_unseen:
            return F.embedding(slots, self.vectors)
        return F.embedding(slots, _with_average(self.vectors, self.shares))


def _with_average(vectors: Tensor, shares: Tensor) -> Tensor:
    """A last slot for labels that training never saw, so that none meets an untrained weight."""
    return torch.cat([vectors, shares @ vectors.detach()])


class Encoder(nn.Module):
    """Numbers, then one-hot categories, then embedded ones. Arrays pass through."""

    def __init__(self, schema: Schema, rng: np.random.Generator) -> None:
        super().__init__()
        self.of_table, self.has_numbers = not schema.arrays, bool(schema.numbers)
        self.is_embedded = [bool(column.dimensions) for column in schema.categories]
        self.one_hot = nn.ModuleList(OneHot(c) for c in schema.categories if not c.dimensions)
        self.embedded = nn.ModuleList(Embedded(c, rng) for c in schema.categories if c.dimensions)
        has_fixed = self.has_numbers or bool(self.one_hot)
        self.prepared_count = len(schema.arrays) or has_fixed + len(self.embedded)

    def embeddings(self) -> dict[int, Embedded]:
        """Each embedded column, by the position of its slots among the inputs."""
        positions = compress(count(self.has_numbers), self.is_embedded)
        return dict(zip(positions, cast(Iterable[Embedded], self.embedded), strict=True))

    def expect(self, inputs: Sequence[Tensor]) -> None:
        """Look over the rows of a fit before it starts."""
        for position, module in self.embeddings().items():
            module.meets_unseen = int(inputs[position].max()) >= len(module.vectors)

    def prepare(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The part that has no weights, which training does for many batches at once."""
        if not self.of_table:
            return [tensor.float() for tensor in inputs]
        numbers, slots = inputs[: self.has_numbers], inputs[self.has_numbers :]
        plain = [x for x, embedded in zip(slots, self.is_embedded, strict=True) if not embedded]
        fixed = [*numbers, *(look_up(x) for look_up, x in zip(self.one_hot, plain, strict=True))]
        return [*_joined(fixed), *compress(slots, self.is_embedded)]

    def forward(self, prepared: Sequence[Tensor]) -> Sequence[Tensor]:
        if not self.embedded:
            return prepared
        fixed, slots = prepared[: -len(self.embedded)], prepared[-len(self.embedded) :]
        return _joined([*fixed, *(embed(x) for embed, x in zip(self.embedded, slots, strict=True))])


def _joined(parts: list[Tensor]) -> list[Tensor]:
    return [torch.cat(parts, 1)] if len(parts) > 1 else parts
