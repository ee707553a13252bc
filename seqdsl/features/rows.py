"""The rows of one split: in memory, or on disk and read a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from seqdsl.runtime.cells import Indices
from seqdsl.runtime.reader import Feeds


@dataclass(frozen=True)
class CodedLabels:
    """Stands in for a column of text in a stream's pieces: each label is then looked up once."""

    texts: NDArray[Any]
    codes: Indices

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Indices | slice) -> "CodedLabels":
        return CodedLabels(self.texts, self.codes[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return self.texts[self.codes]


@dataclass
class Rows:
    feeds: Feeds
    """The raw inputs of the exported file."""
    truths: list[NDArray[Any]] = field(default_factory=list)
    """For each target, class indices or numbers in its own units."""
    weights: NDArray[np.float32] | None = None
    """How much each row counts in the loss."""

    def __len__(self) -> int:
        return len(next(iter(self.feeds.values())))

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        feeds = {name: np.concatenate([p.feeds[name] for p in parts]) for name in parts[0].feeds}
        truths = [np.concatenate(each) for each in zip(*(p.truths for p in parts), strict=True)]
        if all(part.weights is None for part in parts):
            return Rows(feeds, truths)
        weights = [np.ones(len(p), np.float32) if p.weights is None else p.weights for p in parts]
        return Rows(feeds, truths, np.concatenate(weights))

    def take(self, rows: Indices | slice) -> "Rows":
        feeds = {name: feed[rows] for name, feed in self.feeds.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Rows(feeds, [truth[rows] for truth in self.truths], weights)

    def sample(self) -> "Rows":
        return self

    def pieces(self) -> Iterator["Rows"]:
        yield self

    def shares(self, count: int, rng: np.random.Generator) -> Iterator["Rows"]:
        return map(self.take, np.array_split(rng.permutation(len(self)), count))

    def weigh(self, by_class: NDArray[np.float32]) -> None:
        weights = by_class[class_numbers(self.truths[0])]
        self.weights = weights if self.weights is None else self.weights * weights


class Store(Protocol):
    def __len__(self) -> int: ...

    def pieces(self) -> Iterator[Rows]:
        """In the table's own order."""

    def shares(self, count: int, rng: np.random.Generator) -> Iterator[Rows]:
        """Every row once, in that many parts, each a fair sample of the whole."""


@dataclass
class Stream:
    stores: Sequence[Store]
    piece_rows: int
    _by_class: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return sum(map(len, self.stores))

    def sample(self) -> Rows:
        """As many as fit in one piece."""
        piece = next(self.pieces())
        return replace(piece, feeds={name: np.asarray(x) for name, x in piece.feeds.items()})

    def pieces(self, rng: np.random.Generator | None = None) -> Iterator[Rows]:
        """Each is a fair sample, though the rows inside it are not shuffled."""
        count, rng = -(-len(self) // self.piece_rows), rng or np.random.default_rng(0)
        shares = zip(*(store.shares(count, rng) for store in self.stores), strict=True)
        return map(self._weighed, filter(len, map(Rows.joined, shares)))

    def in_order(self) -> Iterator[Rows]:
        weighted = next(self.pieces()).weights is not None
        for piece in (piece for store in self.stores for piece in store.pieces()):
            weights = np.ones(len(piece), np.float32) if weighted else None
            own = weights if piece.weights is None else piece.weights
            yield self._weighed(Rows(piece.feeds, piece.truths, own))

    def weigh(self, by_class: NDArray[np.float32]) -> None:
        self._by_class = by_class

    def _weighed(self, piece: Rows) -> Rows:
        if self._by_class is not None:
            piece.weigh(self._by_class)
        return piece


Split = Rows | Stream


def join_splits(splits: Sequence[Split]) -> Split:
    if not (sizes := [each.piece_rows for each in splits if isinstance(each, Stream)]):
        return Rows.joined([each.sample() for each in splits])
    stores = (each.stores if isinstance(each, Stream) else [each] for each in splits)
    return Stream([store for each in stores for store in each], min(sizes))


def class_numbers(truth: NDArray[Any]) -> NDArray[Any]:
    """From class numbers, one-hot rows, or one column of 0 and 1."""
    if truth.ndim == 1:
        return truth
    return np.asarray(truth.argmax(1) if truth.shape[1] > 1 else truth[:, 0] > 0.5, np.int64)
