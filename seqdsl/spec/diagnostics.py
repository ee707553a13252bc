"""Errors that point at their place in a spec."""

import ast
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from seqdsl.errors import SeqdslError

_MOST_SHOWN = 50
_CONTEXT = 60


class Span(NamedTuple):
    """A stretch of one line. Lines count from 1, and characters from 0."""

    line: int
    start: int
    end: int

    @classmethod
    def of(cls, node: ast.expr | ast.stmt | ast.keyword, lines: Sequence[str]) -> Self:
        """The part of a node that is on its first line. `ast` counts bytes, not characters."""
        text = lines[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        start, end = (len(text[:stop].decode(errors="ignore")) for stop in (node.col_offset, end))
        return cls(node.lineno, start, end)


class Diagnostic(NamedTuple):
    span: Span
    message: str
    help: str | None

    def render(self, path: str, lines: Sequence[str]) -> str:
        number, start, end = self.span
        line = lines[number - 1]
        end = min(end, start + 2 * _CONTEXT)
        before = _visible(line[max(0, start - 2 * _CONTEXT) : start])
        marked, after = _visible(line[start:end]), _visible(line[end : end + _CONTEXT])
        gutter = " " * (len(str(number)) + 1)
        return "\n".join(
            [
                f"error: {_visible(self.message)}",
                f"{gutter}--> {_visible(path)}:{number}:{start + 1}",
                f"{gutter} |",
                f" {number} | {before}{marked}{after}".rstrip(),
                f"{gutter} | {' ' * _width(before)}{'^' * max(1, _width(marked))}",
                *([f"help: {_visible(self.help)}"] if self.help else []),
            ]
        )


class SpecError(SeqdslError, ValueError):
    """Everything that is wrong with a spec, from top to bottom."""

    def __init__(self, diagnostics: Iterable[Diagnostic], path: str, lines: Sequence[str]) -> None:
        self.diagnostics = sorted(dict.fromkeys(diagnostics), key=lambda each: each.span)
        shown = [each.render(path, lines) for each in self.diagnostics[:_MOST_SHOWN]]
        if more := len(self.diagnostics) - len(shown):
            shown.append(f"and {more} more")
        super().__init__("\n\n".join(shown))
        self._source = path, lines

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A pool of processes would hang on an error that it cannot rebuild."""
        return type(self), (self.diagnostics, *self._source)


def _visible(text: str) -> str:
    """Text that a terminal shows rather than obeys."""
    text = text.replace("\t", "    ")
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _width(text: str) -> int:
    spacing = [c for c in text if not unicodedata.combining(c)]
    return len(spacing) + sum(unicodedata.east_asian_width(c) in "WF" for c in spacing)
