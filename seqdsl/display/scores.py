"""Metrics and confusion matrices as tables."""

from typing import Any

from seqdsl.display.text import print_table
from seqdsl.runtime.schema import Schema

_MOST_CLASSES_SHOWN = 30


def print_scores(schema: Schema, metrics_by_split: dict[str, dict[str, Any]]) -> None:
    """A column for each split, and the confusion of the last, which is the most held out."""
    if not metrics_by_split:
        return
    splits = metrics_by_split.values()
    confusions = {f"confusion{schema.suffix(target)}": target for target in schema.targets}
    names = dict.fromkeys(name for split in splits for name in split if name not in confusions)
    rows = [(name, *(figure(split.get(name)) for split in splits)) for name in names]
    print_table(("Metric", *metrics_by_split), rows)
    split, metrics = list(metrics_by_split.items())[-1]
    for name, target in confusions.items():
        if metrics.get(name) and len(target.classes) <= _MOST_CLASSES_SHOWN:
            pairs = zip(target.classes, metrics[name], strict=True)
            print_table(
                ("True \\ predicted", *map(str, target.classes)),
                [(label, *(f"{count:,}" for count in counts)) for label, counts in pairs],
                f"Confusion of {target.name} ({split})",
            )


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, int) or 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.4f}" if value == 0 or 0.001 <= abs(value) < 1000 else f"{value:.3e}"
