"""A column of raw values as Unix seconds. Day and month are never guessed."""

from collections.abc import Iterable

import numpy as np

from seqdsl.runtime.cells import Cells, Floats
from seqdsl.runtime.dates import moments
from seqdsl.runtime.records import Records
from seqdsl.runtime.schema import Label
from seqdsl.runtime.values import label_key, tidy

_ORDERS = {True: "the day first", False: "the month first"}
_STATE_IT = "say Date(day_first=True) or False in columns=, or --day-first or --month-first"


def read_dates(
    records: Records,
    name: str,
    cells: Cells,
    missing: Iterable[Label] = (),
    trained_order: bool | None = None,
) -> Floats:
    """The order that the column shows or is stated to have holds for the file's later batches."""
    coded, absent = cells.coded(), set(map(label_key, missing))
    found = [moments(None if absent and label_key(v) in absent else v) for v in coded.values]
    order = records.date_orders.get(name, records.date_orders.get(None))
    if order is None:
        order = next((next(iter(each)) for each in found if len(each) == 1), None)
    seconds = np.empty(len(found))
    for code, each in enumerate(found):
        ambiguous = len(each) == 2 and abs(each[True] - each[False]) > 0
        order = trained_order if ambiguous and order is None else order
        if not each:
            problem = "is not a date", "write it as 2024-12-31, or name it in missing="
        elif ambiguous and order is None:
            problem = "could have the day or the month first", _STATE_IT
        elif bool(order) not in each:
            problem = f"does not have {_ORDERS[bool(order)]}", f"keep to one order; or {_STATE_IT}"
        else:
            seconds[code] = each[bool(order)]
            continue
        message = f"{tidy(coded.values[code])[:60]!r} {problem[0]}"
        raise records.error(message, problem[1], name, coded.first_row(code))
    if order is not None:
        records.date_orders[name] = order
    return seconds[coded.codes]
