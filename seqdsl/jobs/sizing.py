"""The numbers of the recipe, from a table's size and noise alone. docs/accuracy.md has the why."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

Preset = Literal["fast", "default", "best"]

_SMALL, _MEDIUM = 2000, 10_000
_WIDE = 30


@dataclass(frozen=True)
class Sizes:
    batch: int
    epochs: int
    validation: float
    refit: bool
    bins: int
    """With none, numbers get no embeddings."""
    members: int = 4
    width: int = 128
    activation: str = "relu"
    dropout: float = 0.0
    rate: float = 0.004
    decay: float = 0.05
    sparsity: float = 0.0
    """The first layer's L1 penalty, times the root of the number of rows."""
    sigma: float = 0.3
    bold_share: float | None = None
    """Every other member gets only this share of the penalty, and no mixed rows."""
    mixes_rows: bool = False
    ranked: bool = False
    clip: float | None = None
    weighs_columns: bool = False
    keeps_best: bool = True
    gated: bool = False
    bend: float | None = None
    """Where the loss turns from squared to absolute errors, in deviations of the target."""


def size_for(
    rows: int, columns: int, shares: Sequence[float], noise: float, preset: Preset
) -> Sizes:
    """`shares` are those of the classes, if any; `noise` is how much looks unexplained."""
    classes = len(shares)
    batch = 2 ** round(math.log2(min(max(rows / 32, 32), max(256, min(rows / 400, 2048)))))
    sizes = Sizes(
        batch=batch,
        epochs=round(min(max(3400 / math.sqrt(rows), 4), 30)),
        validation=0.0 if rows < 60 else 0.2 if rows < _SMALL else 0.1 if rows < 30_000 else 0.05,
        refit=60 <= rows < _MEDIUM,
        bins=round(min(max(rows / 150, 8), 128)),
    )
    small = rows < _SMALL
    if noise < (0.25 if classes > 2 else 0.03 if classes else 0.06 if small else 0.09):
        sizes = _for_a_clear_signal(sizes, rows, classes)
    elif small:
        sizes = _for_few_rows(sizes, columns, classes, noise)
    elif classes:
        sizes = _for_noisy_classes(sizes, rows, shares, noise)
    else:
        sizes = replace(sizes, ranked=True, dropout=0.05, rate=0.006, sparsity=0.02, sigma=0.5)
    if preset == "fast":
        return replace(sizes, members=2, width=64, epochs=-(-sizes.epochs * 2 // 3), refit=False)
    if preset == "best":
        return replace(sizes, members=3 * sizes.members, refit=bool(sizes.validation))
    return sizes


def _for_a_clear_signal(sizes: Sizes, rows: int, classes: int) -> Sizes:
    """With little noise to overfit, long training and little restraint win."""
    sizes = replace(sizes, sparsity=0.003, bins=max(sizes.bins, 32), keeps_best=rows >= _SMALL)
    if classes:
        return replace(sizes, clip=3, activation="gelu", dropout=0.15, rate=0.008, sigma=0.1)
    if rows < _SMALL:
        sizes = replace(
            sizes, members=8, width=64, rate=0.01, sigma=1.0, sparsity=0.001, decay=0.01
        )
        sizes = replace(sizes, batch=64)
    return replace(
        sizes, ranked=True, epochs=max(sizes.epochs, min(2400 * sizes.batch // rows, 500))
    )


def _for_few_rows(sizes: Sizes, columns: int, classes: int, noise: float) -> Sizes:
    """Narrow members, held back more firmly the more columns there are to be misled by."""
    sizes = replace(sizes, members=8, width=64, epochs=25, sigma=0.1, ranked=True)
    if classes:
        sizes = replace(sizes, dropout=0.3, rate=0.002, decay=1.0, sparsity=0.015)
        return replace(sizes, bold_share=0.2, mixes_rows=True)
    sizes = replace(sizes, bins=32, keeps_best=False)
    if noise > 0.4:  # Where errors are this large they may be skewed, and Huber's loss biased.
        return replace(sizes, dropout=0.1, rate=0.005, decay=1.5, sparsity=0.03)
    sizes = replace(sizes, members=4, epochs=64, rate=0.01, decay=min(columns / 60, 1.4), bend=0.25)
    if columns < _WIDE:
        sizes = replace(sizes, members=6, rate=0.007, sigma=0.3)
        return replace(sizes, sparsity=0.12, bold_share=0.08, mixes_rows=True)
    # Many columns that are all extreme at once would add up to a wild answer.
    return replace(sizes, sparsity=0.075, bold_share=0.13, clip=3, bins=0)


def _for_noisy_classes(sizes: Sizes, rows: int, shares: Sequence[float], noise: float) -> Sizes:
    # A rare class makes the loss small, and the penalty must shrink with it.
    entropy = min(-sum(share * math.log(share) for share in shares if share), 0.7)
    sizes = replace(sizes, ranked=True)
    if rows < _MEDIUM:  # Too few validation rows to pick an epoch by.
        sizes = replace(sizes, members=8, width=64, gated=True, keeps_best=False, epochs=18)
        sizes = replace(sizes, rate=0.012, dropout=0.05, sparsity=0.12 * entropy, bins=64)
        # A very rare class often lies in the tails, which a clip would flatten.
        clip = 2.5 if min(shares) > 0.05 else None
        return replace(sizes, bold_share=0.3, mixes_rows=True, weighs_columns=True, clip=clip)
    sizes = replace(sizes, epochs=min(sizes.epochs, 14), bins=max(sizes.bins, 48))
    sizes = replace(sizes, sparsity=0.03 * entropy, decay=min(6000 * noise**2 / rows, 1))
    return replace(sizes, dropout=0.15, rate=0.005, sigma=0.5)
