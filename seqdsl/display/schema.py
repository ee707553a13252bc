"""A model's columns and targets as tables."""

from seqdsl.display.text import print_table
from seqdsl.runtime.records import listed
from seqdsl.runtime.schema import CategoryColumn, NumberColumn, Schema, Target

_MOST_ROWS = 100
_PERIODS = {"day": 1, "week": 7, "year": 365.2425}


def print_columns(schema: Schema) -> None:
    rows = [
        (c.name, "date" if c.date else "number", describe_number(c), _missing(c))
        for c in schema.numbers
    ]
    rows += [(c.name, "category", describe_category(c), _missing(c)) for c in schema.categories]
    order = {name: position for position, name in enumerate(schema.layout)}
    rows.sort(key=lambda row: order.get(row[0], 0))
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [(f"and {len(rows) - _MOST_ROWS:,} more", "", "", "")]
    for array in schema.arrays:
        columns = f": {listed(array.columns)}" if array.columns else ""
        rows.append((array.name, "array", f"shape {array.shape}, as it is{columns}", ""))
    rows += [
        (target.name, "target", describe_target(target) + describe_uncertainty(schema, target), "")
        for target in schema.targets
    ]
    title = "Columns" if schema.arrays else f"Columns ({schema.width:,} inputs to the network)"
    print_table(("Column", "Kind", "Treatment", "Missing"), rows, title)


def _scaling(column: NumberColumn | Target) -> str:
    value = "x"
    if column.log_offset is not None:
        value = f"log(x + {column.log_offset:g})" if column.log_offset else "log(x)"
    if (column.center, column.spread) == (0, 1):
        return "as it is" if value == "x" else value
    return f"({value} {'-+'[column.center < 0]} {abs(column.center):.6g}) / {column.spread:.6g}"


def describe_number(column: NumberColumn) -> str:
    codes = f" or {listed(column.missing)}" if column.missing else ""
    if column.date:
        waves = [name for name, days in _PERIODS.items() if days * 86_400 in column.cycles]
        return f"a trend{', and waves for the ' * bool(waves)}{', '.join(waves)}"
    steps = ["by rank" if column.knots else _scaling(column)]
    steps += [f"within {column.clip:g}"] if column.clip else []
    steps += [f"{each.kind} embedding of {each.dimensions}" for each in column.embeddings]
    return f"{', '.join(steps)}; missing{codes} is {column.fill:.6g}"


def describe_category(column: CategoryColumn) -> str:
    slots = [listed(column.labels, most=5)] if column.labels else []
    if column.missing_count:
        words = {text.strip() for text, slot in column.spellings if slot == column.missing_slot}
        slots.append(f"missing ({listed(sorted(words - {''}))})" if words - {""} else "missing")
    if column.rare_count:
        slots.append(f"{column.rare_count:,} rare")
    encoding = f"embedded in {column.dimensions}" if column.dimensions else "one-hot"
    return f"{encoding}: {', '.join(slots)}"


def describe_target(target: Target) -> str:
    if target.kind == "number":
        return f"a number, {_scaling(target)}"
    if target.kind == "flags":
        return "flags of 0 or 1"
    positive = f"; {target.classes[-1]!r} is positive" if len(target.classes) == 2 else ""
    return f"{len(target.classes):,} classes: {listed(target.classes)}{positive}"


def describe_uncertainty(schema: Schema, target: Target) -> str:
    fitted = schema.uncertainty_of(target)
    parts = ["calibrated"] * ((fitted.scale, fitted.shift) != (1, 0))
    parts += [] if fitted.threshold is None else [f"positive above {fitted.threshold:.3g}"]
    parts += [f"{fitted.coverage:.0%} intervals"] if fitted.coverage else []
    return "".join(f"; {part}" for part in parts)


def _missing(column: NumberColumn | CategoryColumn) -> str:
    return f"{column.missing_count:,}" if column.missing_count else ""
