"""Prints docs/vocabulary.md from the declarations themselves. Run it with `make reference`."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import MISSING
from functools import cache
from itertools import pairwise

from seqdsl.activations import Function
from seqdsl.layers.base import Layer
from seqdsl.optimizers import Optimizer
from seqdsl.spec.methods import Compile, Fit
from seqdsl.vocabulary.measure import Metric
from seqdsl.vocabulary.publishing import MODULES, is_word, offered
from seqdsl.vocabulary.word import Named, Word, write_value

INTRODUCTION = """# Vocabulary

Every word of a spec, which is also a name in Python. Arguments after `*` must be named. A word with
a text form can be given as that text, in any letter case. This page is generated from the
declarations by `make reference`."""
BEYOND_KERAS = 'Keras lacks `"gaussian"`, which is `exp(-x ** 2)`: a bump around zero.'


@cache
def field_notes(declaration: type) -> dict[str, str]:
    """The string under each field of a class."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(declaration))).body
    notes = {}
    for pair in pairwise(getattr(definition, "body", [])):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str() as note)):
                notes[name] = note
    return notes


def note_on(word: type[Word], field: str) -> str:
    bases = [base for base in word.__mro__ if issubclass(base, Word)]
    return next(field_notes(base)[field] for base in bases if field in field_notes(base))


def argument_table(word: type[Word], fields: list[str]) -> Iterator[str]:
    if fields:
        rows = [f"| `{name}` | {note_on(word, name)} |" for name in fields]
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])


def entry(word: type[Word], names: list[str], common: list[str]) -> Iterator[str]:
    parts: list[str] = []
    own = [name for name, field in word.fields.items() if name not in common or not field.kw_only]
    for name in own:
        field = word.fields[name]
        if field.kw_only and "*" not in parts:
            parts.append("*")
        parts.append(name if field.default is MISSING else f"{name}={write_value(field.default)}")
    others = [f"`{name}`" for name in names if name != word.__name__]
    others += [f'`"{name}"`' for name in word.names()] if issubclass(word, Named) else []
    yield f"### {word.title()}"
    yield f"`{word.title()}({', '.join(parts)})`"
    yield f"{word.__doc__}{' Also ' + ', '.join(others) + '.' if others else ''}"
    yield from argument_table(word, own)


def sections() -> Iterator[str]:
    yield INTRODUCTION
    described: set[type] = set()
    families = {"layers": Layer, "optimizers": Optimizer, "losses": Metric, "metrics": Metric}
    for module in MODULES:
        yield f"## {module.rpartition('.')[2].capitalize()}"
        if module == "activations":
            yield ", ".join(f'`"{name}"`' for name in Function.__members__) + "."
            yield BEYOND_KERAS
        common = []
        if family := families.get(module):
            common = [name for name, field in family.fields.items() if field.kw_only]
            yield "All of these also take:"
            yield from argument_table(family, common)
        words = {name: word for name, word in offered(module).items() if is_word(word)}
        methods = (Compile, Fit) if module == "models" else ()
        for word in dict.fromkeys([*words.values(), *methods]):
            if word not in described:
                described.add(word)
                names = [name for name in words if words[name] is word]
                yield from entry(word, names, common if family and issubclass(word, family) else [])


if __name__ == "__main__":
    print("\n\n".join(sections()))
