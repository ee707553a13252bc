"""The numbers of the recipe, from a table's size and noise alone. docs/accuracy.md has the why."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from seqdsl.jobs.target_scale import TargetScale

Preset = Literal["fast", "default", "best"]
Body = Literal["dense", "gated", "bumps"]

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
    body: Body = "dense"
    bend: float | None = None
    """Where the loss turns from squared to absolute errors, in deviations of the target."""


def size_for(
    rows: int, columns: int, shares: Sequence[float], target: TargetScale, preset: Preset
) -> Sizes:
    """`shares` are those of the classes, if any."""
    # Training as long and freely as a clear signal allows would learn wild values by heart.
    classes, noise = len(shares), max(target.noise, 0.2 * bool(target.wild))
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
    elif not classes and noise <= 0.4 and rows < (_SMALL if columns < _WIDE else _MEDIUM):
        sizes = _for_a_smooth_surface(sizes, rows, columns, noise)
    elif small:
        sizes = _for_few_rows(sizes, classes)
    elif classes:
        sizes = _for_noisy_classes(sizes, rows, shares, noise)
    else:
        sizes = replace(sizes, ranked=True, dropout=0.05, rate=0.006, sparsity=0.02, sigma=0.5)
    if target.wild and not sizes.bend:
        sizes = replace(sizes, bend=2 * math.sqrt(max(target.noise, 0.01)))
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


def _for_a_smooth_surface(sizes: Sizes, rows: int, columns: int, noise: float) -> Sizes:
    """Bumps fit one odd row without bending the answers elsewhere, and never run off."""
    sizes = replace(sizes, body="bumps", ranked=True, keeps_best=False, rate=0.01, bold_share=0.13)
    sizes = replace(sizes, sparsity=noise / 4, decay=2.5 * noise**2, bend=0.5)
    if columns < _WIDE:
        return replace(sizes, members=8, width=48, epochs=64, bins=32)
    epochs = min(max(1000 * sizes.batch // rows, 32), 128)
    return replace(sizes, width=64, epochs=epochs, bins=0)


def _for_few_rows(sizes: Sizes, classes: int) -> Sizes:
    """Narrow members, firmly held back."""
    sizes = replace(sizes, members=8, width=64, epochs=25, sigma=0.1, ranked=True)
    if classes:
        sizes = replace(sizes, dropout=0.3, rate=0.002, decay=1.0, sparsity=0.015)
        return replace(sizes, bold_share=0.2, mixes_rows=True)
    # Errors this large may be skewed, which would bias Huber's loss.
    sizes = replace(sizes, bins=32, keeps_best=False)
    return replace(sizes, dropout=0.1, rate=0.005, decay=1.5, sparsity=0.03)


def _for_noisy_classes(sizes: Sizes, rows: int, shares: Sequence[float], noise: float) -> Sizes:
    # A rare class makes the loss small, and the penalty must shrink with it.
    entropy = min(-sum(share * math.log(share) for share in shares if share), 0.7)
    sizes = replace(sizes, ranked=True)
    if rows < _MEDIUM:  # Too few validation rows to pick an epoch by.
        sizes = replace(sizes, members=8, width=64, body="gated", keeps_best=False, epochs=18)
        sizes = replace(sizes, rate=0.012, dropout=0.05, sparsity=0.12 * entropy, bins=64)
        # A very rare class often lies in the tails, which a clip would flatten.
        clip = 2.5 if min(shares) > 0.05 else None
        return replace(sizes, bold_share=0.3, mixes_rows=True, weighs_columns=True, clip=clip)
    sizes = replace(sizes, epochs=min(sizes.epochs, 14), bins=max(sizes.bins, 48))
    sizes = replace(sizes, sparsity=0.03 * entropy, decay=min(6000 * noise**2 / rows, 1))
    return replace(sizes, dropout=0.15, rate=0.005, sigma=0.5)
