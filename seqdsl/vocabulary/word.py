"""A word of the vocabulary: one declaration is the builder, the grammar and the reference."""

import copy
import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, Field
from typing import Any, ClassVar, Self

from seqdsl.errors import DeclarationError, Problem, did_you_mean, raise_problems
from seqdsl.vocabulary.lacking import lacking
from seqdsl.vocabulary.values import Mismatch, convert

UNKNOWN: Any = object()
"""Stands in a spec for a value whose error is already reported, so that it causes no other."""

# Arguments that people bring from elsewhere, and whose nearest spelling here would mislead.
_ELSEWHERE = {
    **dict.fromkeys(("seed", "random_state"), "use seqdsl train --seed N, or set_random_seed(N)"),
    "decay": "give learning_rate a schedule, such as ExponentialDecay",
    "validation_freq": "validation runs after every epoch",
    "test_size": "did you mean 'test_split'?",
}


class Word:
    """Subclasses declare typed, documented fields, in Keras's order and with Keras's defaults."""

    noun: ClassVar[str] = "a word"
    """What an error calls a member of this family."""
    short_names: ClassVar[tuple[str, ...]] = ()
    """Text that means this word, besides its own name."""
    old_arguments: ClassVar[Mapping[str, str]] = {}
    """Argument names from earlier Keras versions, and what they are called now."""
    abstract: ClassVar[bool] = True
    fields: ClassVar[dict[str, Field[Any]]] = {}

    def __init_subclass__(cls, abstract: bool = False) -> None:
        cls.abstract = abstract
        declared: Any = dataclasses.dataclass(cls, init=False, repr=False, eq=False)
        fields = {field.name: field for field in dataclasses.fields(declared)}
        # Positional fields keep the order in which they became so. Keyword-only ones follow,
        # the word's own before those of its family.
        declarations = [vars(base).get("__annotations__", {}) for base in cls.__mro__]
        inherited = [name for name, field in cls.fields.items() if not field.kw_only]
        positional = [n for n in (*inherited, *declarations[0]) if n in fields]
        in_order = [n for n in positional if not fields[n].kw_only]
        in_order += [name for names in declarations for name in names if name in fields]
        cls.fields = {name: fields[name] for name in in_order}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        values, problems = self.bind(args, kwargs)
        raise_problems(problems)
        vars(self).update(values)
        raise_problems(self.problems())

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, self._checked(name, value) if name in self.fields else value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{self.title()}({', '.join(self.written_arguments())})"

    def problems(self) -> Iterable[Problem]:
        """Mistakes that lie between arguments, each of which is fine alone."""
        return ()

    def replace(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        for name, value in changes.items():
            setattr(changed, name, value)
        return changed

    def written_arguments(self) -> list[str]:
        """The arguments that differ from their defaults, as a spec writes them."""
        written: list[str] = []
        for position, (name, field) in enumerate(self.fields.items()):
            text = write_value(getattr(self, name))
            if field.default is MISSING or text != write_value(self._default(name)):
                leads = position == 0 or (field.default is MISSING and not field.kw_only)
                unnamed = leads and len(written) == position and field.type is not bool
                written.append(text if unnamed and not field.kw_only else f"{name}={text}")
        return written

    def as_name(self) -> str | None:
        """The text that means exactly this word, if any does."""
        return None

    @classmethod
    def title(cls) -> str:
        return cls.__name__

    @classmethod
    def kinds(cls) -> Iterator[type[Self]]:
        """Every word of seqdsl's own in this family."""
        if not cls.abstract and cls.__module__.startswith("seqdsl."):
            yield cls
        yield from {word: None for family in cls.__subclasses__() for word in family.kinds()}

    @classmethod
    def bind(
        cls, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[Problem]]:
        """Every field's value, `UNKNOWN` where it is at fault, and all the problems of the call."""
        given, problems = cls._name_arguments(args, kwargs)
        misnamed = bool(problems)
        values = dict.fromkeys(cls.fields, UNKNOWN)
        for name, field in cls.fields.items():
            if name in given:
                written_as, value = given[name]
                try:
                    values[name] = UNKNOWN if is_unknown(value) else cls._checked(name, value)
                except DeclarationError as error:
                    problems.append(error.problems[0]._replace(argument=written_as))
            elif field.default is not MISSING:
                values[name] = cls._default(name)
            elif not misnamed:
                problems.append(Problem(f"{cls.title()} needs {name!r}", f"add {name}=..."))
        return values, problems

    @classmethod
    def _name_arguments(
        cls, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[dict[str, tuple[str | int, Any]], list[Problem]]:
        positional = [name for name, field in cls.fields.items() if not field.kw_only]
        given: dict[str, tuple[str | int, Any]] = {
            name: (position, args[position])
            for position, name in enumerate(positional[: len(args)])
        }
        every_name = f"its arguments are: {', '.join(cls.fields) or 'none'}"
        problems = []
        if len(args) > len(positional):
            message = f"{cls.title()} takes {len(positional)} unnamed arguments, not {len(args)}"
            problems.append(Problem(message, every_name, argument=len(positional)))
        for written_as, value in kwargs.items():
            name = cls.old_arguments.get(written_as, written_as)
            if name not in cls.fields:
                message = f"{cls.title()} has no argument {written_as!r}"
                help = _ELSEWHERE.get(name) or did_you_mean(name, cls.fields) or every_name
                problems.append(Problem(message, help, argument=written_as, in_name=True))
            elif name in given:
                message = f"{cls.title()} is given {name!r} twice"
                problems.append(Problem(message, "keep one", argument=written_as, in_name=True))
            else:
                given[name] = (written_as, value)
        return given, problems

    @classmethod
    def _default(cls, name: str) -> Any:
        default = convert(cls.fields[name].default, cls.fields[name].type)
        return default.replace() if isinstance(default, Word) else default

    @classmethod
    def _checked(cls, name: str, value: Any) -> Any:
        try:
            return convert(value, cls.fields[name].type)
        except Mismatch as mismatch:
            is_item = isinstance(value, list | tuple | dict) and mismatch.value is not value
            place = f"that item of {name}" if is_item else name
            help = mismatch.help or f"change {place} to {mismatch.wanted}"
            if type(mismatch.value).__name__ in ("Choice", "Range"):
                help = "an open value stands in a spec file, for seqdsl tune"
            message = f"{cls.title()}'s {name} cannot be {mismatch.given}"
            raise DeclarationError(Problem(message, help, argument=name)) from None


class Named(Word, abstract=True):
    """A family whose members can also be given as text, as in `optimizer="adam"`."""

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return (snake_case(cls.__name__), *cls.short_names)

    @classmethod
    def is_called(cls, text: str) -> bool:
        return text.replace("_", "").lower() in (name.replace("_", "") for name in cls.names())

    @classmethod
    def from_name(cls, name: str) -> Self:
        return cls()

    @classmethod
    def coerce(cls, value: object) -> Self:
        if isinstance(value, type) and issubclass(value, cls):
            return value()
        if not isinstance(value, str):
            raise Mismatch(value, cls)
        for member in cls.kinds():
            if member.is_called(value):
                return member.from_name(value)
        names = [name for member in cls.kinds() for name in member.names()]
        raise unknown_name(value, cls, names)

    def as_name(self) -> str | None:
        return None if self.written_arguments() else self.names()[0]


def unknown_name(name: str, family: type, names: Sequence[str]) -> Mismatch:
    choices = f"use {', '.join(names)}"
    if message := lacking(name):
        return Mismatch(name, family, f"{message}; {choices}")
    return Mismatch(name, family, did_you_mean(name, names) or choices)


def is_unknown(value: object) -> bool:
    if isinstance(value, dict):
        return is_unknown(list(value.items()))
    return any(map(is_unknown, value)) if isinstance(value, list | tuple) else value is UNKNOWN


def snake_case(name: str) -> str:
    """Keras's rule for default names: `MaxPooling2D` is `max_pooling2d`."""
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def write_value(value: object) -> str:
    """A value as a spec writes it. Equal values are written alike."""
    if isinstance(value, Word) and (name := value.as_name()):
        value = name
    if isinstance(value, str):
        return repr(value) if '"' in value else f'"{repr(value)[1:-1]}"'
    if isinstance(value, dict):
        pairs = sorted(f"{write_value(key)}: {write_value(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(write_value, value))
        if value and all(type(item) is int for item in value):
            return f"({items},)" if len(value) == 1 else f"({items})"
        return f"[{items}]"
    return repr(value)
