"""How one raw value is read as a moment, in Unix seconds. Without a zone it is UTC."""

import re
from datetime import UTC, date, datetime, timedelta
from math import inf, nan
from typing import Any

import numpy as np

from seqdsl.runtime.values import MISSING_NUMBERS, plain_number, tidy

Moments = dict[bool, float]
"""What a value means with the day before the month (True), and after it (False)."""

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/.]|\.?,? )"
    r"(?P<b>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?:(?:[-/.]|\.?,? )(?P<c>\d{1,4}))?"
    r"(?:(?:,? |t| at )(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>am|pm)? ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?",
    re.ASCII,
)
_COMPACT = range(1900_01_01, 2100_12_32)
_DAY = 86_400
_FIRST_SERIAL, _LAST_SERIAL, _SERIAL_OF_1970 = 10_000, 80_000, 25_569
_MOST_SECONDS = 1e11  # The year 5138.


def write_moment(seconds: float) -> str:
    """Text that reads as this moment again."""
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    except OverflowError:  # Past the year 9999, where only Unix seconds can be read.
        return f"{seconds:.0f}"
    return moment.isoformat(timespec="seconds").removesuffix("+00:00").removesuffix("T00:00:00")


def moments(value: Any) -> Moments:
    """Empty if the value is no date, and NaN if it is missing."""
    if isinstance(value, np.datetime64):
        return _either(
            nan if np.isnat(value) else (value - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        )
    text = tidy(value).casefold()
    if text in MISSING_NUMBERS or text == "nat":
        return _either(nan)
    if isinstance(value, datetime):
        return _either((value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp())
    if found := written_moments(text):
        return found
    if isinstance(value, date) or (number := plain_number(value)) is None:
        return {}
    return _numbered_moments(number)


def _numbered_moments(number: float) -> Moments:
    """Each way to count time has its own range, so the size of a number tells which it is."""
    if number.is_integer() and int(number) in _COMPACT:
        digits = str(int(number))
        return written_moments(f"{digits[:4]}-{digits[4:6]}-{digits[6:]}")
    if _FIRST_SERIAL <= number <= _LAST_SERIAL:  # A spreadsheet's days, from 1927 to 2119.
        return _either(round((number - _SERIAL_OF_1970) * _DAY, 3))
    if 0 < number < _DAY:  # A year or a duration, rather than a time on 1 January 1970.
        return {}
    for parts_of_a_second in (1, 1e3, 1e6, 1e9):
        if abs(number) < _MOST_SECONDS * parts_of_a_second:
            return _either(number / parts_of_a_second)
    return _either(nan if abs(number) == inf else number)


def written_moments(text: str) -> Moments:
    """For text in lower case that is spelled as a date, perhaps with a time."""
    parts = _WRITTEN.fullmatch(text)
    if not parts or (clock := _clock(parts)) is None:
        return {}
    found = {}
    for day_first, fields in _orders(parts["a"], parts["b"], parts["c"], parts["mark"]).items():
        if (midnight := _midnight(*fields)) is not None:
            found[day_first] = midnight + clock
    return found


def _either(seconds: float) -> Moments:
    return {True: float(seconds), False: float(seconds)}


def _orders(a: str, b: str, c: str | None, mark: str) -> dict[bool, tuple[str, str, str]]:
    """The year, month and day under each order."""
    if c is None:  # A month: 2024-03, 03/2024 or March 2024. With a point it is a number.
        year, month = (a, b) if a.isdigit() and len(a) == 4 else (b, a)
        whole = len(year) == 4 and len(month) > 1 and mark != "."
        return dict.fromkeys((True, False), (year, month, "1")) if whole else {}
    if a.isdigit() and len(a) == 4:
        return dict.fromkeys((True, False), (a, b, c))
    if a.isalpha() or b.isalpha():
        return dict.fromkeys((True, False), (c, a, b) if a.isalpha() else (c, b, a))
    return {True: (c, b, a), False: (c, a, b)}


def _midnight(year: str, month: str, day: str) -> float | None:
    if not (year.isdigit() and len(year) in (2, 4) and day.isdigit() and len(day) <= 2):
        return None
    named = [n for n, name in enumerate(_MONTHS, 1) if name.startswith(month)]
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000  # As POSIX has it.
    try:
        number = named[0] if named else int(month)
        return datetime(century + int(year), number, int(day), tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _clock(parts: re.Match[str]) -> float | None:
    """Seconds after midnight UTC."""
    hour, minute, hours, minutes = (
        int(parts[k] or 0) for k in ("hour", "minute", "hours", "minutes")
    )
    second = float((parts["second"] or "0").replace(",", "."))
    if hour > (12 if parts["half"] else 24) or minute > 59 or second >= 61:
        return None
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    east = (hours * 60 + minutes) * (-1 if parts["sign"] == "-" else 1)
    return (hour * 60 + minute - east) * 60 + second
