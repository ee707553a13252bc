"""Joins a table's scaled numbers and category slots into the row that the first layer reads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqdsl.initializers import RandomUniform
from seqdsl.nn.initializers import first_values
from seqdsl.nn.number_embeddings import Periodic, PiecewiseLinear
from seqdsl.runtime.schema import CategoryColumn, NumberEmbedding, Schema

# Stored weights depend on this.
_FACTORS_PACE = 3  # They must settle before the first layer has learnt a weak column's noise.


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


class ColumnFactors(nn.Module):
    """One factor for all the values that a column becomes. `owners` has each value's column."""

    def __init__(self, owners: Sequence[int]) -> None:
        super().__init__()
        self.owners = nn.Buffer(torch.tensor(owners), persistent=False)
        self.changes = nn.Parameter(torch.zeros(max(owners) + 1, 1))

    def forward(self, row: Tensor) -> Tensor:
        return row * F.embedding(self.owners, self.changes * _FACTORS_PACE + 1).flatten()


class Encoder(nn.Module):
    """Numbers, one-hot categories, then embedded numbers and categories. Arrays pass through."""

    def __init__(self, schema: Schema, rng: np.random.Generator) -> None:
        super().__init__()
        self.of_table, self.has_numbers = not schema.arrays, bool(schema.numbers)
        self.is_embedded = [bool(column.dimensions) for column in schema.categories]
        self.one_hot = nn.ModuleList(OneHot(c) for c in schema.categories if not c.dimensions)
        alike = defaultdict(list)
        for position, column in enumerate(schema.numbers):
            for embedding in column.embeddings:
                alike[embedding].append(position)
        self.of_numbers = [
            Periodic(each, columns, rng)
            if each.kind == "periodic"
            else PiecewiseLinear(each, columns)
            for each, columns in alike.items()
        ]
        self.of_categories = [Embedded(c, rng) for c in schema.categories if c.dimensions]
        self._embedding = [*self.of_numbers, *self.of_categories]
        self._factors = [ColumnFactors(_owners(schema, alike))] if schema.weighs_columns else []
        self.learnt = nn.ModuleList([*self._embedding, *self._factors])
        has_fixed = self.has_numbers or bool(self.one_hot)
        self.prepared_count = len(schema.arrays) or has_fixed + len(self._embedding)
        self.expansion = sum(each.size * len(columns) for each, columns in alike.items())
        """How many values a row's numbers become on the way to their embeddings."""

    def embeddings(self) -> dict[int, Embedded]:
        """Each embedded category, by the position of its slots among the inputs."""
        positions = compress(count(self.has_numbers), self.is_embedded)
        return dict(zip(positions, self.of_categories, strict=True))

    def expect(self, sample: Sequence[Tensor], pieces: Iterable[Sequence[Tensor]]) -> None:
        """Look over the rows of a fit before it starts: a fair sample, and if need be all."""
        for embedding in self.of_numbers:
            embedding.adapt(sample[0])
        if embeddings := self.embeddings():
            highest = np.max([[int(x[at].max()) for at in embeddings] for x in pieces], 0)
            for module, slot in zip(embeddings.values(), highest.tolist(), strict=True):
                module.meets_unseen = slot >= len(module.vectors)

    def prepare(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The part that learns nothing, which training does for many batches at once."""
        if not self.of_table:
            return [tensor.float() for tensor in inputs]
        numbers, slots = inputs[: self.has_numbers], inputs[self.has_numbers :]
        plain = [x for x, embedded in zip(slots, self.is_embedded, strict=True) if not embedded]
        fixed = [*numbers, *(look_up(x) for look_up, x in zip(self.one_hot, plain, strict=True))]
        expanded = [embedding.prepare(*numbers) for embedding in self.of_numbers]
        return [*_joined(fixed), *expanded, *compress(slots, self.is_embedded)]

    def forward(self, prepared: Sequence[Tensor]) -> Sequence[Tensor]:
        if not self.learnt:
            return prepared
        fixed = len(prepared) - len(self._embedding)
        pairs = zip(self._embedding, prepared[fixed:], strict=True)
        (row,) = _joined([*prepared[:fixed], *(embed(x) for embed, x in pairs)])
        return [self._factors[0](row) if self._factors else row]


def _owners(schema: Schema, embedded: Mapping[NumberEmbedding, list[int]]) -> list[int]:
    """For each value of the encoded row, its column, counting the numbers and then the rest."""
    numbers = list(enumerate(schema.numbers))
    categories = list(enumerate(schema.categories, len(numbers)))
    widths = [
        *((n, 1) for n, _ in numbers),
        *((n, 2 * len(column.cycles)) for n, column in numbers),
        *((n, len(column.shares)) for n, column in categories if not column.dimensions),
        *((n, each.dimensions) for each, columns in embedded.items() for n in columns),
        *((n, column.dimensions) for n, column in categories if column.dimensions),
    ]
    return [n for n, width in widths for _ in range(width)]


def _joined(parts: list[Tensor]) -> list[Tensor]:
    return [torch.cat(parts, 1)] if len(parts) > 1 else parts
