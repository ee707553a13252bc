"""The nodes that turn raw numbers and dates, `[N, k]` float64, into what the network reads.

A node costs a third of a microsecond, which is why these are few, and fused where ONNX allows.
"""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from seqdsl.runtime.number_reading import missing_codes
from seqdsl.runtime.schema import NumberColumn
from seqdsl_onnx.graph import Value, apply, integers

ML = "ai.onnx.ml"
_LARGEST = np.float32(1e15)  # Even its square is finite in float32.
_FLOAT32 = 1  # ONNX's code for the type.

Columns = Sequence[NumberColumn]


def write_numbers(columns: Columns, raw: Value) -> Value:
    """Each column scaled, and after them the sines and cosines of the dates' cycles."""
    raw = raw + apply("Mul", raw, np.float64(0))  # Infinities become NaN.
    for codes in zip_longest(*(missing_codes(c.missing) for c in columns), fillvalue=np.nan):
        raw = apply("Where", apply("Equal", raw, np.array(codes)), np.float64("nan"), raw)
    scaled = _scaled(columns, raw)
    if any(column.knots for column in columns):
        scaled = _ranked(columns, scaled)
    if any(column.clip for column in columns):
        relative = apply(
            "Mul", scaled, np.array([1 / (c.clip or np.inf) for c in columns], np.float32)
        )
        scaled = scaled / apply("Sqrt", relative * relative + 1)
    if any(column.cycles for column in columns):
        scaled = apply("Concat", scaled, _cycles(columns, raw), axis=1)
    return scaled


def _scaled(columns: Columns, values: Value) -> Value:
    fill, center, spread = np.array([(c.fill, c.center, c.spread) for c in columns]).T
    if (logged := np.array([column.log_offset is not None for column in columns])).any():
        offset = np.array([column.log_offset or 0.0 for column in columns])
        # Below training's least value, the logarithm soon falls without bound.
        floor = np.where(logged, (np.array([column.low for column in columns]) + offset) / 10, 1)
        shifted = apply("Add", values, offset)
        logarithm = apply("Log", apply("Where", apply("Less", shifted, floor), floor, shifted))
        values = apply("Where", logged, logarithm, values)
        fill = np.where(logged, np.log(np.maximum(fill + offset, floor)), fill)
    # Scaler works in float64, but its constants are float32.
    if ((np.abs(center) / 100 < spread) & (np.abs(np.log10(spread)) < 30)).all():
        values = apply("Scaler", values, domain=ML, offset=[*center], scale=[*1 / spread])
    else:
        values = apply("Cast", apply("Div", apply("Sub", values, center), spread), to=_FLOAT32)
    fills = np.clip((fill - center) / spread, -_LARGEST, _LARGEST)
    return apply("Clip", _filled(values, [*fills]), -_LARGEST, _LARGEST)


def _ranked(columns: Columns, scaled: Value) -> Value:
    """Straight lines between knots, as a sum of ramps that each rise from one knot to the next."""
    most = max(len(column.knots) for column in columns)
    starts, slopes, rises = np.zeros((3, len(columns), most), np.float32)
    for row, column in enumerate(columns):
        if column.knots:
            values, scores = np.array(column.knots).T
            places = (values - column.center) / column.spread
            ramps = slice(1, len(places))
            starts[row, ramps], rises[row, ramps] = places[:-1], np.diff(scores)
            slopes[row, ramps] = 1 / np.maximum(np.diff(places), 1e-15)
    lowest = np.array([column.knots[0][1] if column.knots else 0 for column in columns], np.float32)
    past = apply("Mul", apply("Sub", apply("Unsqueeze", scaled, integers(2)), starts), slopes)
    risen = apply("Mul", apply("Clip", past, np.float32(0), np.float32(1)), rises)
    ranked = apply("Add", apply("ReduceSum", risen, integers(2), keepdims=0), lowest)
    is_ranked = np.array([bool(column.knots) for column in columns])
    return ranked if is_ranked.all() else apply("Where", is_ranked, ranked, scaled)


def _cycles(columns: Columns, raw: Value) -> Value:
    waves = [(n, p, phase) for n, c in enumerate(columns) for p in c.cycles for phase in (0, 0.25)]
    positions, periods, phases = map(np.array, zip(*waves, strict=True))
    # The whole turns are dropped in float64, since float32 steps by minutes at today's dates.
    turns = apply("Div", apply("Gather", raw, positions, axis=1), periods)
    part = apply("Cast", apply("Mod", turns, np.float64(1), fmod=1), to=_FLOAT32)
    return _filled(apply("Sin", apply("Add", part, phases.astype(np.float32)) * (2 * np.pi)), [0.0])


def _filled(values: Value, fills: list[float]) -> Value:
    return apply(
        "Imputer", values, domain=ML, imputed_value_floats=fills, replaced_value_float=np.nan
    )
