"""The errors that a user's mistake can cause. Anything else is a fault in seqdsl."""

from collections.abc import Iterable
from typing import NamedTuple


class SeqdslError(Exception):
    """A mistake that the user can mend: what is wrong and, as `help`, what to do."""

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.help = help

    def __str__(self) -> str:
        return f"{self.message}\nhelp: {self.help}" if self.help else self.message


class InputError(SeqdslError, ValueError):
    """Data that cannot be read. `row` counts records from 1, without the header."""

    def __init__(
        self,
        message: str,
        help: str | None = None,
        *,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        super().__init__(message, help)
        self.column = column
        self.row = row


class Problem(NamedTuple):
    """One mistake in a declaration. A spec turns `subject` and `argument` into a place."""

    message: str
    help: str | None = None
    subject: object = None
    argument: str | int | None = None
    """The argument at fault: its name, or its position if it has none."""
    in_name: bool = False
    """Whether the argument's name is at fault, rather than its value."""


class DeclarationError(SeqdslError, ValueError):
    """Every problem found in a model, its training or its data's description."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(problems[0].message, problems[0].help)
        self.args = problems
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(str(SeqdslError(each.message, each.help)) for each in self.problems)


def raise_problems(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise DeclarationError(*found)


def did_you_mean(typed: str, choices: Iterable[str]) -> str | None:
    """A help line that names the choice nearest to what was typed, if one is near."""
    from difflib import get_close_matches

    spellings = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(typed.casefold()[:100], spellings, n=1, cutoff=0.65)
    return f"did you mean {spellings[nearest[0]]!r}?" if nearest else None
