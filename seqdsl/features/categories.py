"""Fitting a category column: its labels, and which of them share a slot."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from seqdsl.errors import InputError
from seqdsl.runtime.label_reading import LabelFinder
from seqdsl.runtime.records import listed
from seqdsl.runtime.schema import CategoryColumn, Label
from seqdsl.runtime.values import LABEL_OR_MISSING, MISSING_LABELS, label_key, spell, tidy

MOST_ONE_HOT_SLOTS = 32
EMBEDDING_DIMENSIONS = 16
MOST_LABELS = 1_000_000


class Counted(NamedTuple):
    values: Sequence[Any]
    counts: Sequence[int]
    """How many training rows have each."""


def too_many_labels(name: str, count: int) -> InputError:
    message = f"column {name!r} has {count:,} labels; a column may have {MOST_LABELS:,}"
    return InputError(message, "drop it, or merge its labels into groups", column=name)


def fit_category(
    name: str,
    counted: Counted,
    dimensions: int | None,
    missing: Sequence[Label],
    notes: list[str],
) -> CategoryColumn:
    fewest = _fewest_rows_of_a_label(rows := sum(counted.counts))
    if (count := sum(size >= fewest for size in counted.counts)) > MOST_LABELS:
        raise too_many_labels(name, count)
    groups = _spellings_by_key(counted, missing)
    gaps = groups.pop("", Counter())
    common = [groups[key] for key in sorted(groups) if groups[key].total() >= fewest]
    labels = [tidy(min(group, key=lambda text: (-group[text], text))) for group in common]
    sizes = [group.total() for group in common]
    sizes += [size for size in (gaps.total(), rows - sum(sizes) - gaps.total()) if size]
    spellings = {text: slot for slot, group in enumerate([*common, gaps]) for text in sorted(group)}
    for group in common:
        if len(cases := sorted({tidy(text) for text in group})) > 1:
            notes.append(f"column {name!r}: spellings such as {listed(cases)} are one label")
            break
    if dimensions is None and len(sizes) > MOST_ONE_HOT_SLOTS:
        dimensions = EMBEDDING_DIMENSIONS
    unseen_slot = len(sizes) - (len(groups) > len(common))
    declared = dict.fromkeys(map(spell, missing), len(labels) if gaps else unseen_slot)
    known = {"", *labels}
    return CategoryColumn(
        name,
        tuple(labels),
        tuple(size / rows for size in sizes),
        dimensions,
        tuple(pair for pair in (declared | spellings).items() if pair[0] not in known),
        tuple(missing),
        missing_count=gaps.total(),
        rare_count=len(groups) - len(common),
    )


def _fewest_rows_of_a_label(rows: int) -> int:
    return min(max(rows // 100, 2), 5)


def _spellings_by_key(counted: Counted, missing: Sequence[Label]) -> dict[str, Counter[str]]:
    """How often each label has each spelling. The key of missing is empty."""
    declared = LabelFinder(dict.fromkeys(map(spell, missing), ""))
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for value, count in zip(*counted, strict=True):
        if count:
            key = label_key(value)
            absent = key in MISSING_LABELS or (missing and declared.find(value) is not None)
            groups["" if absent else key][spell(value)] += count
    # pandas reads these words as NaN. Sharing the slot of missing makes a DataFrame score as its
    # file does and loses nothing, unless the column marks its gaps in another way too.
    if "" not in groups:
        for word in LABEL_OR_MISSING:
            if word in map(tidy, groups.get(word.casefold(), ())):
                groups[""] += groups.pop(word.casefold())
    return dict(groups)
