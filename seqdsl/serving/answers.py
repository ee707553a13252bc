"""A request's body to its answers."""

import json
import re
from typing import Any

from starlette.exceptions import HTTPException

from seqdsl.errors import InputError
from seqdsl.runtime.predictor import Predictor

_ROW_OF_A_LONE_RECORD = re.compile(r"^row 1\b[,:]? ")


def answer_body(predictor: Predictor, body: bytes) -> dict[str, Any] | list[dict[str, Any]]:
    try:
        # Unlike orjson, this reads the NaN that Python clients write for a missing value.
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    if not isinstance(given, list):
        return _answer(predictor, given, 1)
    # As one table, records with keys of their own would take memory by the square of their number.
    return [_answer(predictor, record, row) for row, record in enumerate(given, 1)]


def _answer(predictor: Predictor, record: Any, row: int) -> dict[str, Any]:
    # An empty object would be read as no rows of an array.
    if not isinstance(record, dict | list) or (predictor.schema.arrays and not record):
        help = "send an object with a value for each column, or a list of such objects"
        raise InputError(f"row {row} is not a record", help, row=row)
    try:
        return predictor.predict_one(record)
    except InputError as error:
        message = f"row {row}: {_ROW_OF_A_LONE_RECORD.sub('', error.message)}"
        raise InputError(message, error.help, column=error.column, row=row) from None
    except (OverflowError, RecursionError):
        raise InputError(f"row {row}: a value is too large or nested too deeply", row=row) from None
