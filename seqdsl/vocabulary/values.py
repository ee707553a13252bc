"""Checks an argument against its field's type, and gives it the one form that the field keeps."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from reprlib import repr as abridged
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, Union, get_args, get_origin

from seqdsl.errors import did_you_mean


class Rule(NamedTuple):
    """Narrows a type inside `Annotated`; `meaning` completes the words "must be"."""

    meaning: str
    holds: Callable[[Any], bool]


Count = Annotated[int, Rule("a whole number, 1 or more", lambda n: n >= 1)]
Natural = Annotated[int, Rule("a whole number, 0 or more", lambda n: n >= 0)]
Positive = Annotated[float, Rule("a number above 0", lambda x: x > 0)]
NonNegative = Annotated[float, Rule("a number, 0 or more", lambda x: x >= 0)]
Share = Annotated[float, Rule("a number from 0 up to but not including 1", lambda x: 0 <= x < 1)]
Probability = Annotated[float, Rule("a number from 0 to 1", lambda x: 0 <= x <= 1)]


class Spliced:
    """Stands in a list for several items."""

    def items(self) -> Sequence[Any]:
        raise NotImplementedError


class Mismatch(Exception):
    """A value does not fit a type. `help` is set when it came close."""

    def __init__(self, value: object, hint: Any, help: str | None = None) -> None:
        self.value, self.hint, self.help = value, hint, help

    @property
    def given(self) -> str:
        return self.value.__name__ if isinstance(self.value, type) else abridged(self.value)

    @property
    def wanted(self) -> str:
        return describe(self.hint)


_PLAIN = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
}


def describe(hint: Any) -> str:
    """A type in the words of an error message or the reference page."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return str(arguments[1].meaning)
    if origin is Literal:
        return "one of " + ", ".join(map(repr, arguments))
    if origin in (Union, UnionType):
        return ", or ".join(dict.fromkeys(map(describe, arguments)))
    if origin is Sequence:
        return f"a list (each {describe(arguments[0])})"
    if origin is Mapping:
        return f"a dict (each value {describe(arguments[1])})"
    return _PLAIN.get(hint) or str(getattr(hint, "noun", "anything"))


def convert(value: Any, hint: Any) -> Any:
    """`value` as a field of type `hint` keeps it. Lists become tuples, and names become words."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _convert_narrowed(value, hint)
    if origin in (Union, UnionType):
        return _convert_either(value, hint)
    if origin is Literal:
        for choice in arguments:
            if isinstance(value, str | int) and value == choice:
                return choice
        names = [choice for choice in arguments if isinstance(choice, str)]
        raise Mismatch(value, hint, did_you_mean(value, names) if isinstance(value, str) else None)
    if origin is Sequence and isinstance(value, list | tuple):
        items = (
            x for item in value for x in (item.items() if isinstance(item, Spliced) else [item])
        )
        return tuple(convert(item, arguments[0]) for item in items)
    if origin is Mapping and isinstance(value, Mapping):
        return {convert(k, arguments[0]): convert(v, arguments[1]) for k, v in value.items()}
    if origin is not None:
        raise Mismatch(value, hint)
    return _convert_plain(value, hint)


def _convert_narrowed(value: Any, hint: Any) -> Any:
    base, rule = get_args(hint)
    try:
        converted = convert(value, base)
    except Mismatch as mismatch:
        raise Mismatch(value, hint, mismatch.help) from None
    if not rule.holds(converted):
        raise Mismatch(value, hint)
    return converted


def _convert_either(value: Any, hint: Any) -> Any:
    mismatches = []
    for option in get_args(hint):
        try:
            return convert(value, option)
        except Mismatch as mismatch:
            mismatches.append(mismatch)
    # An option that took the container and refused an item says more than the whole union.
    inner = next((each for each in mismatches if each.value is not value), None)
    raise inner or Mismatch(value, hint, next((m.help for m in mismatches if m.help), None))


def _convert_plain(value: Any, hint: Any) -> Any:
    if hint is Any:
        return value
    if hint in (int, float):
        kind = Integral if hint is int else Real
        if isinstance(value, kind) and not isinstance(value, bool):
            number: Any = value if isinstance(value, Integral) else float(value)
            if abs(number) < (2**63 if hint is int else 1e308) and math.isfinite(number):
                return hint(number)
    elif hint is str and isinstance(value, os.PathLike):
        return str(value)
    elif isinstance(value, hint):
        return value
    elif hasattr(hint, "coerce"):
        return hint.coerce(value)
    elif isinstance(value, type) and issubclass(value, hint):
        raise Mismatch(value, hint, f"call it: {value.__name__}()")
    raise Mismatch(value, hint)


class Shape(tuple[int, ...]):
    """Sizes without the batch axis. One number stands for all of them."""

    noun = "a size or a tuple of sizes"
    length: ClassVar[int | None] = None

    @classmethod
    def coerce(cls, value: object) -> Self:
        sizes = value if isinstance(value, list | tuple) else [value] * (cls.length or 1)
        if cls.length not in (None, len(sizes)):
            raise Mismatch(value, cls)
        return cls(convert(size, Count) for size in sizes)


class Single(Shape):
    noun = "a size"
    length = 1


class Pair(Shape):
    noun = "a size or a pair of sizes"
    length = 2
