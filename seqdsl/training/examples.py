"""Rows as tensors."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from seqdsl.features.graph import encode
from seqdsl.features.rows import Rows, Stream
from seqdsl.runtime.schema import Schema
from seqdsl.spec.heads import Head, assign_targets
from seqdsl.tables.overlap import ahead


class Examples(NamedTuple):
    inputs: list[Tensor]
    """Compact: categories are still slots, and images still bytes."""
    truths: list[Tensor]
    """For each head: class numbers, or values in the shape of its output."""
    weights: Tensor | None = None

    @classmethod
    def of(cls, rows: Rows, schema: Schema, heads: Sequence[Head]) -> Self:
        truths = rows.truths
        if schema.arrays:
            inputs = [rows.feeds[array.name] for array in schema.arrays]
        else:
            inputs = encode(schema, rows)
            assigned = assign_targets(heads, [target.name for target in schema.targets])
            truths = truths and [
                truths[positions[0]]
                if head.loss.task in ("categorical", "sparse")
                else np.stack([truths[n] for n in positions], 1, dtype=_type_for(head))
                for head, positions in zip(heads, assigned, strict=True)
            ]
        return cls(
            [torch.from_numpy(array) for array in inputs],
            [torch.from_numpy(array) for array in truths],
            None if rows.weights is None else torch.from_numpy(rows.weights),
        )

    @property
    def rows(self) -> int:
        return len(self.inputs[0])

    def tensors(self) -> list[Tensor]:
        return [*self.inputs, *self.truths, *([] if self.weights is None else [self.weights])]

    def map(self, change: Callable[[Tensor], Tensor]) -> "Examples":
        inputs, truths = [change(x) for x in self.inputs], [change(x) for x in self.truths]
        return Examples(inputs, truths, None if self.weights is None else change(self.weights))

    def take(self, rows: Tensor) -> "Examples":
        if rows.is_cpu:  # numpy asks for huge pages, which makes it several times faster.
            indices = rows.numpy()
            return self.map(lambda tensor: torch.from_numpy(tensor.numpy().take(indices, 0)))
        return self.map(lambda tensor: tensor.index_select(0, rows))

    def pieces(self, batch_size: int, rng: np.random.Generator | None) -> Iterator[Self]:
        yield self

    def in_chunks(self, size: int, device: torch.device) -> Iterator["Examples"]:
        for start in range(0, max(self.rows, 1), size):
            yield self.map(lambda tensor: tensor[start : start + size].to(device))  # noqa: B023


class StreamedExamples(NamedTuple):
    stream: Stream
    encode: Callable[[Rows], Examples]

    @property
    def rows(self) -> int:
        return len(self.stream)

    def pieces(self, batch_size: int, rng: np.random.Generator | None) -> Iterator[Examples]:
        """All but the last hold whole batches. Without `rng`, they keep the table's order."""
        pieces = self.stream.pieces(rng) if rng else self.stream.in_order()
        return ahead(_in_whole_batches(map(self.encode, pieces), batch_size))

    def in_chunks(self, size: int, device: torch.device) -> Iterator[Examples]:
        for piece in self.pieces(size, np.random.default_rng(0)):
            yield from piece.in_chunks(size, device)


Supply = Examples | StreamedExamples


def _in_whole_batches(pieces: Iterator[Examples], size: int) -> Iterator[Examples]:
    left = None
    for piece in pieces:
        if left:
            earlier = iter(left.tensors())
            piece = piece.map(lambda tensor: torch.cat([next(earlier), tensor]))  # noqa: B023
        whole = piece.rows - piece.rows % size
        left = piece.map(itemgetter(slice(whole, None))) if whole < piece.rows else None
        if whole:
            yield piece.map(itemgetter(slice(whole)))
    if left:
        yield left


def _type_for(head: Head) -> type:
    """Numbers keep their digits until they are standardised."""
    return np.float32 if head.loss.for_classes else np.float64
