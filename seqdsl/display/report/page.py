"""Puts a run's report together."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pprint import pformat
from typing import Any

import numpy as np

from seqdsl.display.report.charts import learning_curves
from seqdsl.display.report.evidence import MOST_TARGETS, Evidence, gather_evidence
from seqdsl.display.report.network import network_svg
from seqdsl.display.report.rendering import render
from seqdsl.display.schema import (
    describe_category,
    describe_number,
    describe_target,
    describe_uncertainty,
)
from seqdsl.display.summary import summarise
from seqdsl.insight.importance import loss_name
from seqdsl.insight.probe import Probe, columns_of
from seqdsl.runtime.schema import CategoryColumn, NumberColumn, Schema
from seqdsl.training.learner import Learner

_MOST_COLUMNS, _MOST_EXAMPLE_COLUMNS = 100, 30


def report_page(learner: Learner, exported: bytes, record: Mapping[str, Any]) -> str:
    """The charts come from the exported file, so they show what its users will get."""
    probe = Probe(exported)
    schema, metrics = probe.schema, record["metrics"]
    parameters = summarise(learner.checked, schema)["parameters"]
    first = schema.targets[0]
    scored = [s for s in metrics if loss_name(first) + schema.suffix(first) in metrics[s]]
    at_hand = [split for split in scored if split in learner.splits]
    evidence = gather_evidence(learner, probe, at_hand[-1], parameters) if at_hand else Evidence()
    confusions = {f"confusion{schema.suffix(target)}" for target in schema.targets}
    names = (name for figures in metrics.values() for name in figures if name not in confusions)
    return render(
        "report.html",
        schema=schema,
        targets=schema.targets[:MOST_TARGETS],
        record=record,
        headline_split=next(reversed(metrics), None),
        metric_names=list(dict.fromkeys(names)),
        split_rows={split: len(rows) for split, rows in learner.splits.items()},
        parameters=parameters,
        kilobytes=-(-len(exported) // 1000),
        evidence=evidence,
        curves=learning_curves(record["history"]),
        network=network_svg(learner.checked, schema),
        columns=_columns(schema),
        treatments={
            t.name: describe_target(t) + describe_uncertainty(schema, t) for t in schema.targets
        },
        spec=probe.metadata.spec,
        call=_call(probe),
    )


def _first_columns(schema: Schema, most: int) -> list[NumberColumn | CategoryColumn]:
    fitted: dict[str, Any] = {
        c.name: c for kind in (schema.numbers, schema.categories) for c in kind
    }
    return [fitted[column.name] for column in columns_of(schema)[:most]] if fitted else []


def _columns(schema: Schema) -> list[tuple[str, str, str, int]]:
    return [
        (c.name, f"{len(c.labels) + c.rare_count:,} labels", describe_category(c), c.missing_count)
        if isinstance(c, CategoryColumn)
        else (c.name, f"{_raw(c, c.low)} to {_raw(c, c.high)}", describe_number(c), c.missing_count)
        for c in _first_columns(schema, _MOST_COLUMNS)
    ]


def _raw(column: NumberColumn, number: float) -> float | str:
    if column.date:
        return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number)).date().isoformat()
    return round(number) if 1000 <= abs(number) < 1e15 or number == 0 else _rounded(number)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() and abs(value) < 1e15 else float(f"{value:.5g}")


def _call(probe: Probe) -> str:
    """An example with medians and commonest labels, which gives away no training row."""
    schema = probe.schema
    if schema.arrays:
        shapes = ", ".join(str(("N", *array.shape)).replace("'", "") for array in schema.arrays)
        kind = "an array" if len(schema.arrays) == 1 else "a list of arrays"
        return f"model.predict(x)  # {kind} of shape {shapes}"
    if len(schema.features) > _MOST_EXAMPLE_COLUMNS:
        return f"model.predict(frame)  # a DataFrame with the {len(schema.features):,} columns"
    record = {
        c.name: _raw(c, c.fill) if isinstance(c, NumberColumn) else _commonest(c)
        for c in _first_columns(schema, _MOST_EXAMPLE_COLUMNS)
    }
    lines = "".join(f"    {name!r}: {value!r},\n" for name, value in record.items())
    answer = pformat(_rounded(probe.predict_one(record)), sort_dicts=False).splitlines()
    comment = "\n".join(f"# {line}" for line in answer[:12] + ["..."] * (len(answer) > 12))
    return f"model.predict_one({{\n{lines}}})\n{comment}"


def _commonest(column: CategoryColumn) -> str | None:
    shares = column.shares[: len(column.labels)]
    return column.labels[np.argmax(shares)] if shares else None
