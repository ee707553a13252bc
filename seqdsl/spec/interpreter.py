"""Reads a spec's statements under a closed grammar. Nothing in them is ever run as Python."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from seqdsl import layers
from seqdsl.data import Source
from seqdsl.errors import DeclarationError, SeqdslError, did_you_mean
from seqdsl.layers.base import Input, Layer, Tensor
from seqdsl.layers.blocks import Block, Repeat
from seqdsl.models import Sequential
from seqdsl.models.base import BaseModel
from seqdsl.spec.arithmetic import calculate
from seqdsl.spec.choices import Open
from seqdsl.spec.methods import Compile, Fit
from seqdsl.spec.names import look_up
from seqdsl.spec.places import Places
from seqdsl.spec.shapes import Unreadable
from seqdsl.vocabulary.publishing import is_word
from seqdsl.vocabulary.word import UNKNOWN, Word, is_unknown

Chooser = Callable[[str, Open], Any]
"""Fills in an open value, which is named by its place."""

DEEPEST = 50
MOST_VALUES = 1_000_000
_METHODS = ("add", "compile", "fit", "summary")
_MERGES: dict[Any, type[Word]] = {
    layers.add: layers.Add,
    layers.multiply: layers.Multiply,
    layers.average: layers.Average,
    layers.concatenate: layers.Concatenate,
}
_GRAMMAR = "a spec holds assignments, seqdsl's words, and model.add, compile, fit and summary"


class Interpreter:
    """A value that is at fault becomes `UNKNOWN`, so that reading goes on and nothing cascades."""

    def __init__(self, places: Places, spoiled: set[str], choose: Chooser | None) -> None:
        self.places, self._choose = places, choose
        self.variables: dict[str, Any] = dict.fromkeys(spoiled, UNKNOWN)
        self.models: list[BaseModel] = []
        self.sources: list[Source] = []
        self._spoiled = spoiled
        self._sizes: dict[str, int] = {}
        self._size = 0

    def run(self, statement: ast.stmt) -> None:
        before = self._size
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=node):
                value = self.evaluate(node, 0)
                self.variables[name] = UNKNOWN if name in self._spoiled else value
                self._sizes[name] = 0 if isinstance(value, Tensor) else self._size - before
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr=attr)) as call) if attr.islower():
                self.evaluate(call, 0)
            case ast.Expr(value=ast.Constant(value=str())):
                pass
            case ast.Expr(value=node):
                if self.evaluate(node, 0) is not UNKNOWN:
                    help = "give it a name, as in model = ..., or pass it to model.add"
                    self.places.report(node, "this has no effect", help)
            case ast.Import(names=names) | ast.ImportFrom(names=names):
                self.places.report(statement, "a spec has no imports", "delete this line")
                renamed = {alias.asname: UNKNOWN for alias in names if alias.asname}
                self.variables.update(renamed)
            case _:
                self.places.report(statement, "a spec cannot hold this statement", _GRAMMAR)
                # What it would have defined or added to is now unknown.
                for part in ast.walk(statement):
                    match part:
                        case ast.Name(id=name, ctx=ast.Store()):
                            self.variables[name] = UNKNOWN
                        case ast.Attribute(value=ast.Name(id=name), attr="add"):
                            self.variables[name] = UNKNOWN

    def evaluate(self, node: ast.expr, depth: int) -> Any:
        try:
            self._size += 1
            if depth > DEEPEST:
                raise SeqdslError(f"this is nested more than {DEEPEST} deep", "name its parts")
            return self._evaluate(node, depth + 1)
        except DeclarationError as error:
            call = node if isinstance(node, ast.Call) else None
            self.places.report_problems(error.problems, call)
        except SeqdslError as error:
            self.places.report(node, error.message, error.help)
        return UNKNOWN

    def _evaluate(self, node: ast.expr, depth: int) -> Any:
        match node:
            case ast.Constant(value=None | bool() | int() | float() | str() as value):
                return value
            case ast.List(elts=items):
                return [self.evaluate(item, depth) for item in items]
            case ast.Tuple(elts=items):
                return tuple(self.evaluate(item, depth) for item in items)
            case ast.Dict():
                return self._dict(node, depth)
            case ast.UnaryOp(op=symbol, operand=operand):
                value = self.evaluate(operand, depth)
                return UNKNOWN if value is UNKNOWN else calculate(symbol, value)
            case ast.BinOp(left=left, op=symbol, right=right):
                operands = [self.evaluate(left, depth), self.evaluate(right, depth)]
                return UNKNOWN if is_unknown(operands) else calculate(symbol, *operands)
            case ast.Name() | ast.Attribute():
                return self._name(node)
            case ast.Call():
                return self._call(node, depth)
        raise SeqdslError("a spec cannot hold this expression", _GRAMMAR)

    def _dict(self, node: ast.Dict, depth: int) -> Any:
        entries: dict[Any, Any] = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key = self.evaluate(key_node, depth) if key_node else None
            if key is not UNKNOWN and not isinstance(key, str | int | float):
                raise SeqdslError("a dict's keys are text or numbers", 'write {"name": value}')
            if key is not UNKNOWN and key in entries:
                self.places.report(key_node or node, f"{key!r} is given twice", "keep one")
            entries[key] = self.evaluate(value_node, depth)
        return entries

    def _name(self, node: ast.expr) -> Any:
        path = []
        while isinstance(node, ast.Attribute):
            path.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            raise SeqdslError("a spec cannot read an attribute", _GRAMMAR)
        value = self.variables.get(node.id)
        if node.id not in self.variables or (path and not isinstance(value, Word | Tensor)):
            return UNKNOWN if value is UNKNOWN else look_up([node.id, *path[::-1]], self.variables)
        if path:
            raise SeqdslError("a spec cannot read an attribute", _GRAMMAR)
        # Names that hold names can double a value on every line.
        self._size += self._sizes.get(node.id, 0)
        if self._size > MOST_VALUES:
            self._size -= self._sizes.get(node.id, 0)
            raise SeqdslError(f"a spec may hold {MOST_VALUES:,} values at most", "make it smaller")
        return value

    def _call(self, call: ast.Call, depth: int) -> Any:
        model, method = None, ""
        if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Name):
            model, method = self.variables.get(call.func.value.id), call.func.attr
        if isinstance(model, BaseModel) and method not in _METHODS:
            help = did_you_mean(method, _METHODS) or "seqdsl train evaluates and exports by itself"
            raise SeqdslError(f"a spec cannot call {method!r} on a model", help)
        callee: Any = model if isinstance(model, BaseModel) else self.evaluate(call.func, depth)
        if any(keyword.arg is None for keyword in call.keywords):
            raise SeqdslError("a spec cannot unpack arguments", "write them out")
        args = [self.evaluate(each, depth) for each in call.args]
        kwargs = {str(each.arg): self.evaluate(each.value, depth) for each in call.keywords}
        if len(kwargs) < len(call.keywords):
            raise SeqdslError("an argument is given twice", "keep one")
        if isinstance(model, BaseModel) or (model is UNKNOWN and method in _METHODS):
            return self._method(model, method, call, args, kwargs)
        if is_word(callee):
            return self._word(callee, call, args, kwargs)
        if callee is UNKNOWN:
            return _unreadable_tensor(args)
        if not (isinstance(callee, Layer | BaseModel) or (callable(callee) and callee in _MERGES)):
            raise SeqdslError(
                "this cannot be called",
                "a spec calls words, layers and models; the rest is for Python",
            )
        return self._join(callee, call, args, kwargs)

    def _join(self, callee: Any, call: ast.Call, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if callee in _MERGES and args:
            callee, kwargs = self._word(_MERGES[callee], call, args[1:], kwargs), {}
        elif len(args) != 1 or kwargs:
            raise SeqdslError("a layer is called on one tensor or one list", "as in Dense(1)(x)")
        return UNKNOWN if is_unknown([callee, args]) else callee(args[0])

    def _word(
        self, word: type[Word], call: ast.Call, args: list[Any], kwargs: dict[str, Any]
    ) -> Any:
        if (
            issubclass(word, Sequential | Block | Repeat)
            and args
            and isinstance(args[0], list | tuple)
        ):
            args[0] = [Unreadable() if layer is UNKNOWN else layer for layer in args[0]]
        values, problems = word.bind(args, kwargs)
        self.places.report_problems(problems, call, word)
        doubtful = [name for name, value in values.items() if value is UNKNOWN]
        if (problems or doubtful) and not issubclass(word, Compile | Fit):
            return Input() if word is Input else UNKNOWN
        if "loss" in doubtful or "x" in doubtful:
            return UNKNOWN
        try:
            made = word(**{name: value for name, value in values.items() if name not in doubtful})
        except DeclarationError as error:
            self.places.report_problems(error.problems, call, word)
            return UNKNOWN
        if isinstance(made, Open):
            return self._chosen(made, call)
        self.places.remember(made, call)
        if isinstance(made, BaseModel):
            self.models.append(made)
        elif isinstance(made, Source):
            self.sources.append(made)
        return made

    def _chosen(self, word: Open, call: ast.Call) -> Any:
        if self._choose is None:
            self.places.report(call, "this value is left open", "search it with seqdsl tune")
            return word.first()
        return self._choose(f"line {call.lineno}, column {call.col_offset + 1}", word)

    def _method(
        self, model: Any, method: str, call: ast.Call, args: list[Any], kwargs: dict[str, Any]
    ) -> None:
        word = {"compile": Compile, "fit": Fit}.get(method)
        made = self._word(word, call, args, kwargs) if word else None
        if model is UNKNOWN:
            return
        if method == "summary" and (args or kwargs):
            raise SeqdslError("summary takes no arguments in a spec", "remove them")
        if method != "summary" and model.plan is not None:
            raise SeqdslError(f"{method} comes after the model's fit", "a spec has one fit, last")
        if method == "add":
            self._add(model, args, kwargs)
        elif isinstance(made, Compile):
            model.adopt(made)
        elif isinstance(made, Fit):
            model.plan = made

    def _add(self, model: BaseModel, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        if not isinstance(model, Sequential):
            raise SeqdslError("only a Sequential model has add", "call the layer on a tensor")
        if len(args) != 1 or kwargs:
            help = "arguments go inside the layer: model.add(Dense(8, activation=...))"
            model.link(Unreadable())
            raise SeqdslError("add takes one layer", help)
        model.link(Unreadable() if args[0] is UNKNOWN else args[0])


def _unreadable_tensor(args: Sequence[Any]) -> Any:
    """What a faulty layer gives, so that the layers after it can still be checked."""
    return Unreadable()(args[0]) if len(args) == 1 and isinstance(args[0], Tensor) else UNKNOWN
