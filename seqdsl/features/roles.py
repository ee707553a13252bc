"""Columns that steer training instead of being learnt from: split keys and row weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.data import Date
from seqdsl.errors import InputError
from seqdsl.features.dates import holds_dates
from seqdsl.features.plan import Plan
from seqdsl.features.splits import Keys
from seqdsl.runtime.cells import Indices
from seqdsl.runtime.date_reading import read_dates
from seqdsl.runtime.label_reading import coded_labels
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.records import Records
from seqdsl.runtime.values import label_key


def read_keys(records: Records, plan: Plan, rows: Indices) -> Keys | None:
    if (name := plan.group_by or plan.order_by) is None:
        return None
    cells, missing = records.select([name])[name], plan.missing[name]
    if plan.group_by:
        values, codes = coded_labels(records, name, cells)
        _, groups = np.unique(np.array(list(map(label_key, values)), object), return_inverse=True)
        return Keys(groups[codes], ordered=False)
    dated = isinstance(plan.treatments.get(name), Date) or holds_dates(cells, missing)
    times = (read_dates if dated else read_numbers)(records, name, cells, missing)
    _refuse(records, name, rows[np.isnan(times[rows])], "order_by needs a value in every row")
    return Keys(times, ordered=True)


def read_row_weights(
    records: Records, plan: Plan, given: Any, rows: Indices
) -> NDArray[Any] | None:
    """From the column that the plan names, or from an array with a weight for each row."""
    if given is None:
        return None
    if name := plan.weight:
        weights = read_numbers(records, name, records.select([name])[name])
    else:
        weights = weights_for(given, len(records))
    _refuse(records, name, rows[~(weights[rows] >= 0)], "a weight must be a number, 0 or more")
    return weights.astype(np.float32)


def weights_for(given: Any, rows: int) -> NDArray[np.float64]:
    if len(weights := np.asarray(given, np.float64).ravel()) != rows:
        raise InputError(f"sample_weight has {len(weights)} values for {rows} rows")
    return weights


def _refuse(records: Records, name: str | None, rows: Indices, message: str) -> None:
    if len(rows):
        raise records.error(message, "mend or remove the row", name, int(rows[0]))
