"""Finds what a name such as `keras.layers.Dense` means in a spec."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from seqdsl.errors import SeqdslError, did_you_mean
from seqdsl.vocabulary.lacking import lacking
from seqdsl.vocabulary.publishing import MODULES, offered, unprefixed

_ROOTS = ("tf", "keras")


@cache
def _vocabulary() -> dict[str, dict[str, Any]]:
    """The names behind each prefix."""
    prefixes = {module: offered(module) for module in MODULES if module != "data"}
    return {"": unprefixed(), "schedules": prefixes["optimizers.schedules"], **prefixes}


def look_up(path: Sequence[str], variables: Iterable[str]) -> Any:
    *prefixes, name = path
    while prefixes and prefixes[0] in _ROOTS:
        del prefixes[0]
    prefix = ".".join(prefixes)
    if prefix not in _vocabulary():
        unknown = f"a spec has no {'.'.join(path)!r}"
        if name in _vocabulary()[""] or name in _vocabulary()["activations"]:
            written = name if name in _vocabulary()[""] else f'"{name}"'
            raise SeqdslError(unknown, f"write just {written}")
        help = did_you_mean(prefixes[0], [*variables, *_vocabulary()])
        raise SeqdslError(
            lacking(name) or unknown,
            help or 'a spec holds only seqdsl\'s words; Table("file.csv", target=...) reads data',
        )
    names = _vocabulary()[prefix]
    if name in names:
        return names[name]
    guess = did_you_mean(name, [*names, *(() if prefix else variables)])
    if not prefix and name in _vocabulary()["activations"]:
        guess = f'put it in quotes: "{name}"'
    elif (name[0].isupper() or prefix) and (message := lacking(name)):
        raise SeqdslError(message, "docs/vocabulary.md lists every word")
    elif name in ("true", "false", "none", "null"):
        guess = "write True, False or None"
    otherwise = "define it on an earlier line, or put it in quotes if it is text"
    raise SeqdslError(f"{'.'.join(path)!r} is not defined", guess or otherwise)
