"""Words that stand in a spec where a value would, for `seqdsl tune` to fill in."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from seqdsl.errors import Problem
from seqdsl.vocabulary.values import Positive
from seqdsl.vocabulary.word import Word


class Open(Word, abstract=True):
    """A value that is left open."""

    def first(self) -> Any:
        """The value that `seqdsl check` tries."""
        raise NotImplementedError


class Choice(Open):
    """One of its arguments, as in `Choice(32, 64)` or `Choice("relu", "gelu")`."""

    options: Sequence[Any]
    """Numbers, names, or whole layers and optimizers."""

    @classmethod
    def bind(
        cls, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[Problem]]:
        is_list = len(args) == 1 and isinstance(args[0], list)
        return super().bind(args if is_list or not args else [args], kwargs)

    def first(self) -> Any:
        return self.options[0]

    def problems(self) -> Iterator[Problem]:
        if not self.options:
            yield Problem("Choice has nothing to choose from", "as in Choice(32, 64)", self)


class Range(Open):
    """A number from `low` to `high`; a whole number if both are written as such."""

    low: int | float
    """The least."""
    high: int | float
    """The most."""
    log: bool = False
    """Search each power of ten alike."""
    step: int | Positive | None = None
    """The spacing of the values."""

    def first(self) -> Any:
        return self.low

    def problems(self) -> Iterator[Problem]:
        if self.low >= self.high:
            yield Problem("a Range runs from low to high", "swap them", self)
        if self.log and (self.low <= 0 or self.step):
            yield Problem("log=True needs a low above 0, and no step", "remove one", self, "log")
        if self.step is not None and self.step <= 0:
            yield Problem("step must be above 0", "remove it", self, "step")


__all__ = ["Choice", "Range"]
