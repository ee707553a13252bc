"""Text to statements, carrying on after a statement that does not parse."""

import ast
import re
import warnings
from collections.abc import Sequence
from itertools import pairwise

from seqdsl.spec.diagnostics import Diagnostic, Span

_STATEMENT_START = re.compile(r"\w+(\s+=|\.\w+\(|=\s*[A-Z])")
_FIRST_CODE = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)


def parse_statements(lines: Sequence[str]) -> tuple[list[ast.stmt], list[Diagnostic], set[str]]:
    """The statements that parse, the errors of the others, and the names that those others use."""
    whole = _parse(lines, 0, len(lines))
    if isinstance(whole, list):
        return whole, [], set()
    starts = [n for n, line in enumerate(lines) if n and _STATEMENT_START.match(line)]
    statements, errors, spoiled = [], [], set()
    for start, stop in pairwise([0, *starts, len(lines)]):
        part = _parse(lines, start, stop)
        if isinstance(part, list):
            statements += part
        else:
            errors.append(part)
            spoiled.update(re.findall(r"(?m)^\s*(\w+)\s*[=.]", "\n".join(lines[start:stop])))
    return statements, errors or [whole], spoiled


def _parse(lines: Sequence[str], start: int, stop: int) -> list[ast.stmt] | Diagnostic:
    text = "\n".join(lines[start:stop])
    # Lines pasted from inside a function are all indented.
    indented = bool((first := _FIRST_CODE.search(text)) and first[1])
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"if 1:\n{text}" if indented else text)
    except SyntaxError as error:
        number = min(max(start + (error.lineno or 1) - indented, start + 1), stop)
        column = min(max((error.offset or 1) - 1, 0), len(lines[number - 1]))
        end = (error.end_offset or 0) - 1 if error.end_lineno == error.lineno else 0
        message = re.sub(r" (\(detected at|on) line \d+\)?", "", error.msg)
        return Diagnostic(Span(number, column, max(end, column + 1)), message, _advice(message))
    except (ValueError, RecursionError, MemoryError):
        message = "this is not text that a spec can hold, or it is nested too deeply"
        return Diagnostic(Span(start + 1, 0, 1), message, "write it more simply")
    body = ast.increment_lineno(tree, start - indented).body
    return [*body[0].body, *body[1:]] if indented and isinstance(body[0], ast.If) else body


def _advice(message: str) -> str:
    if any(quote in message for quote in "\u2018\u2019\u201c\u201d"):
        return 'use straight quotes: "like these"'
    if "unicodeescape" in message:
        return "write a path with forward slashes"
    if "indent" in message:
        return "start every statement in the same column"
    if "character" in message:
        return "delete it, or type it again as plain text"
    return "check the brackets, quotes and commas here and just before"
