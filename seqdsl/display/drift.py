"""What `seqdsl drift` prints."""

import json
from collections.abc import Sequence
from typing import Any

from seqdsl.display.text import plain, print_table
from seqdsl.insight.drift import Check, ColumnDrift
from seqdsl.runtime.records import listed


def print_drift(columns: Sequence[ColumnDrift], rows: int, threshold: float, as_json: bool) -> None:
    drifted = [column.name for column in columns if column.drifted]
    if as_json:
        about = {"rows": rows, "threshold": threshold, "drifted": drifted}
        print(json.dumps(about | {"columns": list(map(_as_json, columns))}))
        return
    table = [
        (
            name,
            f"{checks['shift'].difference:.1%}" if "shift" in checks else "-",
            *(_now_and_then(checks.get(kind)) for kind in ("missing", "unseen")),
            ", ".join(alarms) or _doubt(checks, threshold),
        )
        for name, checks, alarms in sorted(columns, key=lambda column: not column.drifted)
    ]
    print_table(("Column", "Shift", "Missing (training)", "Unseen (expected)", "Drift"), table)
    verdict = f"Drift in {listed(drifted)}" if drifted else "No drift"
    print(plain(f"{verdict} ({rows:,} rows, threshold {threshold * 100:g}%)."))


def _as_json(column: ColumnDrift) -> dict[str, Any]:
    shift = column.checks.get("shift")
    shares = {
        kind: {"now": check.now, "trained": check.trained} if check else None
        for kind in ("missing", "unseen")
        for check in [column.checks.get(kind)]
    }
    moved = shift.difference if shift else None
    return {"column": column.name, "shift": moved, **shares, "drifted": column.drifted}


def _now_and_then(check: Check | None) -> str:
    return f"{check.now:.1%} ({check.trained:.1%})" if check else "-"


def _doubt(checks: dict[str, Check], threshold: float) -> str:
    return "could be chance" * any(check.difference > threshold for check in checks.values())
