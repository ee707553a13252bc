"""How one raw value is read. Training, files and single records all come through here."""

import re
import unicodedata
from collections.abc import Iterable
from math import nan
from typing import Any

import numpy as np

from seqdsl.runtime.schema import DecimalMark

MISSING_LABELS = frozenset({"", "?", "n/a", "#n/a", "#na", "nan", "null", "<na>", "\\n"})
LABEL_OR_MISSING = frozenset({"NA", "None"})
"""Missing to R and pandas, but also Namibia and "no garage"."""
MISSING_NUMBERS = MISSING_LABELS | {
    *("na", "n.a.", "none", "nil", "missing", "unknown", "-nan", "."),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}", "#div/0!", "#value!", "#num!", "#ref!"),
}
TRUTH_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n"), 0.0),
}

_CURRENCY = r"(?:(?:US|[ACR])?[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł)"
_DRESSED = re.compile(
    rf"(?P<sign>[-+(]?) ?(?:{_CURRENCY} ?(?P<inner>[-+(]?))?"
    r"(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)(?:[eE](?P<exponent>[-+]?\d{1,4}))?"
    rf" ?(?P<unit>%|{_CURRENCY})?(?P<close>[-)]?)",
    re.ASCII,
)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}
_TYPOGRAPHY = {
    **str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'"),
    **{full_width: full_width - 0xFEE0 for full_width in range(0xFF01, 0xFF5F)},
}
_PLAIN = re.compile(r"-?\d+(\.(\d\d?|\d{4,}))?", re.ASCII)
_INVISIBLE = dict.fromkeys(map(ord, "\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}"))
_WHOLE = re.compile(r"(-?\d+)\.0+")


def spell(value: Any) -> str:
    """A value as text, alike for 3 and 3.0, and empty for None, NaN and pandas' NA."""
    if isinstance(value, str):
        # Half of a surrogate pair, as JSON can hold, cannot be written to any file.
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def tidy(value: Any) -> str:
    """A value as text without stray spaces, or quotes that its file's reader left on."""
    text = spell(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    text = " ".join(text.split())
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1].strip() if quoted else text


def label_key(value: Any) -> str:
    """Equal for the spellings of one label."""
    text = _folded(value)
    return whole[1] if text.endswith("0") and (whole := _WHOLE.fullmatch(text)) else text


def name_key(name: Any) -> str:
    """Equal for the spellings of one column name."""
    return re.sub(r"[ _.-]", "", _folded(name))


def readings(value: Any) -> dict[DecimalMark, float]:
    """The number that a value is under each decimal mark that fits it. Missing is NaN."""
    if not isinstance(value, str | bytes) and hasattr(value, "__float__"):
        try:
            return {".": float(value), ",": float(value)}
        except (TypeError, ValueError, OverflowError):
            return {}
    if isinstance(value, str) and (plain := _PLAIN.fullmatch(value)):  # Most are, so be quick.
        return {".": float(value)} if plain[1] else readings(float(value))
    text = tidy(value).translate(_TYPOGRAPHY)
    if text.casefold() in MISSING_NUMBERS:
        return {".": nan, ",": nan}
    if text.casefold().lstrip("+-") in ("inf", "infinity"):
        return readings(np.inf)
    parts = _DRESSED.fullmatch(text)
    if not parts or not parts["digits"].strip(".,' "):
        return {}
    signs = parts["sign"] + (parts["inner"] or "") + parts["close"]
    if signs not in ("", "+", "-", "()"):
        return {}
    sign = "-" if signs in ("-", "()") else ""
    exponent = int(parts["exponent"] or 0) - 2 * (parts["unit"] == "%")
    found: dict[DecimalMark, float] = {}
    for mark in (".", ","):
        if _DIGITS[mark].fullmatch(parts["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
            found[mark] = float(f"{sign}{digits}e{exponent}")
    return found


def plain_number(value: Any) -> float | None:
    """The number that a value is, taking a point for the decimal mark where both would do."""
    number = next(iter(readings(value).values()), nan)
    return None if number != number else number


def shown_mark(all_readings: Iterable[dict[DecimalMark, float]]) -> DecimalMark | None:
    """The decimal mark of the values that fit only one, if they agree."""
    marks = {mark for each in all_readings if len(each) == 1 for mark in each}
    return marks.pop() if len(marks) == 1 else None


def _folded(value: Any) -> str:
    text = tidy(value).casefold()
    return text if text.isascii() else text.translate(_TYPOGRAPHY)
