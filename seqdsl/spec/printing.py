"""Declarations to text. Equal models are written alike."""

from collections import Counter
from collections.abc import Sequence

from seqdsl.data import Source
from seqdsl.layers.base import Tensor
from seqdsl.layers.blocks import Block
from seqdsl.layers.graph import Graph
from seqdsl.spec.methods import Compile, Fit
from seqdsl.vocabulary.word import Word, write_value

_WIDTH = 100


def write_layers(graph: Graph, name: str | None, as_chain: bool) -> str:
    named = f", name={write_value(name)}" if name else ""
    in_line = len(graph.layers) == len(graph.calls) and not any(x.merges for x in graph.layers)
    if as_chain and in_line:
        entries = [entry for entry in graph.inputs if entry.written_arguments()]
        lines = "".join(_listed(word, "    ") for word in (*entries, *graph.layers))
        return f"model = Sequential([\n{lines}]{named})\n"

    def listed(tensors: Sequence[Tensor]) -> str:
        text = ", ".join(variables[tensor] for tensor in tensors)
        return text if len(tensors) == 1 else f"[{text}]"

    tensors = (*graph.inputs, *(call.result for call in graph.calls))
    variables = {tensor: f"x{number}" for number, tensor in enumerate(tensors)}
    uses = Counter(call.layer for call in graph.calls)
    shared = {layer: f"shared{n}" for n, layer in enumerate(x for x in uses if uses[x] > 1)}
    lines = "".join(f"{variables[entry]} = {entry!r}\n" for entry in graph.inputs)
    lines += "".join(f"{variable} = {layer!r}\n" for layer, variable in shared.items())
    for layer, sources, result in graph.calls:
        lines += f"{variables[result]} = {shared.get(layer, layer)}({listed(sources)})\n"
    return f"{lines}model = Model({listed(graph.inputs)}, {listed(graph.outputs)}{named})\n"


def write_compile(compiled: Compile | None) -> str:
    if compiled is None:
        return ""
    # Naming all of them reads best, and the default optimizer is worth seeing.
    given = {name: getattr(compiled, name) for name in compiled.fields}
    arguments = [f"{name}={write_value(value)}" for name, value in given.items() if value]
    return _call("model.compile", arguments)


def write_spec(model: str, plan: Fit | None) -> str:
    """A model's text with its data and its fit, less what only Python can hold."""
    if plan is None or not isinstance(plan.x, Source):
        return model
    checking = plan.validation_data
    fit = plan.replace(
        x=_Variable("data"),
        validation_data=_Variable("validation") if isinstance(checking, Source) else None,
        sample_weight=plan.sample_weight if isinstance(plan.sample_weight, str | int) else None,
        callbacks=[hook for hook in plan.hooks if isinstance(hook, Word)] or None,
    )
    sources = _write_source("data", plan.x)
    if isinstance(checking, Source):
        sources += _write_source("validation", checking)
    return f"{sources}\n{model}{_call('model.fit', fit.written_arguments())}"


def _listed(word: Word, indent: str) -> str:
    if not isinstance(word, Block):
        return f"{indent}{word!r},\n"
    inner = "".join(_listed(layer, f"{indent}    ") for layer in word.layers)
    rest = "".join(f", {argument}" for argument in word.written_arguments()[1:])
    return f"{indent}{word.title()}([\n{inner}{indent}]{rest}),\n"


class _Variable:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


def _write_source(variable: str, source: Source) -> str:
    frames = [field for field in source.locations if not isinstance(getattr(source, field), str)]
    written = source.replace(**dict.fromkeys(frames)).written_arguments()
    return _call(f"{variable} = {source.title()}", written)


def _call(start: str, arguments: Sequence[str]) -> str:
    line = f"{start}({', '.join(arguments)})\n"
    if len(line) <= _WIDTH:
        return line
    return f"{start}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")\n"
