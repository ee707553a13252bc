"""Remembers where each word of a spec was written, so that any later problem can point at it."""

import ast
from collections.abc import Iterable, Sequence

from seqdsl.errors import Problem
from seqdsl.spec.diagnostics import Diagnostic, Span
from seqdsl.vocabulary.word import Word


class Places:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.diagnostics: list[Diagnostic] = []
        # By identity, since equal words can stand in two places; the word keeps its id alive.
        self._calls: dict[int, tuple[Word, ast.Call]] = {}

    def remember(self, word: Word, call: ast.Call) -> None:
        self._calls[id(word)] = (word, call)

    def report(self, node: ast.expr | ast.stmt, message: str, help: str | None) -> None:
        self.diagnostics.append(Diagnostic(Span.of(node, self.lines), message, help))

    def report_problems(
        self, problems: Iterable[Problem], otherwise: ast.Call | None, word: type[Word] = Word
    ) -> None:
        """`otherwise` is the call, of `word`, to blame for problems without a known subject."""
        for problem in problems:
            subject, call = self._calls.get(id(problem.subject), (word, otherwise))
            span = self._find(problem, subject, call) if call else Span(1, 0, 0)
            self.diagnostics.append(Diagnostic(span, problem.message, problem.help))

    def _find(self, problem: Problem, word: Word | type[Word], call: ast.Call) -> Span:
        wanted = problem.argument
        for keyword in call.keywords:
            if keyword.arg and wanted in (keyword.arg, word.old_arguments.get(keyword.arg, "")):
                line, start, _ = Span.of(keyword, self.lines)
                name = Span(line, start, start + len(keyword.arg))
                return name if problem.in_name else Span.of(keyword.value, self.lines)
        position = list(word.fields).index(wanted) if wanted in word.fields else wanted
        if isinstance(position, int) and position < len(call.args):
            return Span.of(call.args[position], self.lines)
        return Span.of(call if call.lineno == call.end_lineno else call.func, self.lines)
