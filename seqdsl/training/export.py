"""One ONNX file from raw records to answers, checked against torch before anyone gets it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from seqdsl.errors import SeqdslError
from seqdsl.features.graph import write_preprocessing
from seqdsl.features.rows import Rows
from seqdsl.runtime.metadata import write_metadata
from seqdsl.runtime.schema import PACKED_INPUT, Schema, Target
from seqdsl.runtime.sessions import open_session
from seqdsl.training.examples import Examples
from seqdsl.training.inference import answering
from seqdsl.training.learner import Learner, Scores
from seqdsl_onnx.graph import Graph, Port, Value, apply
from seqdsl_onnx.lowering import lower
from seqdsl_onnx.serialize import serialize
from seqdsl_onnx.tracer import UntraceableError, record_for_any_batch
from seqdsl_onnx.verification import DisagreementError, Expectation, verify

_ROWS_CHECKED = 64
_TOLERANCE = 1e-4
_MOST_BYTES = 2**31 - 2**26  # A protocol buffer ends at 2 GiB.


class ExportError(SeqdslError):
    """No file was written."""


def export(learner: Learner, spec: str, scores: Scores, rows: Rows | None = None) -> bytes:
    """`rows` are real ones to check on; by default, those of the last fit."""
    weights = learner.pipeline.named_weights().values()
    if not all(weight.isfinite().all() for weight in weights):
        raise ExportError("the model's weights are not finite", "train it again")
    if sum(weight.nbytes for weight in weights) > _MOST_BYTES:
        raise ExportError("the weights do not fit in one ONNX file of 2 GB", "use fewer units")
    real = rows or learner.splits.get("train")
    samples = [_made_up(learner.schema), real.sample() if real else None]
    try:
        graph = _graph(learner, learner.examples(_made_up(learner.schema)))
        model = serialize(graph, write_metadata(learner.published, spec, scores), "seqdsl")
        session = open_session(model)
        for sample in filter(None, samples):
            _check(learner, session, graph, sample)
    except (UntraceableError, DisagreementError) as error:
        message = f"the exported file would not match the model, so none was written: {error}"
        raise ExportError(message, "this is a fault in seqdsl; please report it") from error
    return model


def _graph(learner: Learner, example: Examples) -> Graph:
    inputs, tensors = write_preprocessing(learner.schema)
    with answering(learner.pipeline):
        trace = record_for_any_batch(learner.pipeline.answers, example.inputs)
    results = zip(learner.outputs(), lower(trace, tensors), strict=True)
    return Graph(inputs, [_output(name, target, value) for (name, target), value in results])


def _output(name: str, target: Target, value: Value) -> Port:
    assert value.dtype is not None
    if not _is_label(target, value.dtype):
        return Port(name, value, value.dtype, value.shape)
    labels = _labels(target)
    is_own_number = labels.dtype == np.int64 and (labels == np.arange(len(labels))).all()
    return Port(
        name, value if is_own_number else apply("Gather", labels, value), labels.dtype, (None,)
    )


def _is_label(target: Target, dtype: np.dtype[Any]) -> bool:
    return target.kind == "classes" and dtype == np.int64


def _labels(target: Target) -> NDArray[Any]:
    return np.array(target.classes, object if isinstance(target.classes[0], str) else None)


def _check(learner: Learner, session: Any, graph: Graph, rows: Rows) -> None:
    spaced = np.linspace(0, len(rows) - 1, min(len(rows), _ROWS_CHECKED)).astype(np.int64)
    rows = rows.take(spaced)
    feeds = {port.name: rows.feeds[port.name].astype(port.dtype) for port in graph.inputs}
    names = [port.name for port in graph.outputs]

    def run(feeds: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return dict(zip(names, session.run(names, dict(feeds)), strict=True))

    verify(run, feeds, _expectations(learner, learner.examples(Rows(feeds))))


def _expectations(learner: Learner, examples: Examples) -> dict[str, Expectation]:
    """Unscaled inputs magnify rounding, so the slack grows by what their last bit changes."""
    answers = learner.answers(examples)
    nudged = learner.answers(examples.map(_nudge))
    expected = {}
    for name, target in reversed(learner.outputs()):
        values = answers[name]
        if values.dtype.kind == "f":
            scale = np.abs(values - target.center).max() + target.spread
            slack = _TOLERANCE * scale + 100 * np.abs(nudged[name] - values).max()
            expected[name] = Expectation(values, slack)
            continue
        # Where two classes are all but level, either is right.
        shares, margin = expected[learner.schema.output_names(target)[1]]
        if target.kind == "flags":
            expected[name] = Expectation(values, np.abs(shares - 0.5) < margin)
        else:
            lead = np.diff(np.sort(shares)[:, -2:])[:, 0]
            if (threshold := learner.published.uncertainty_of(target).threshold) is not None:
                lead = np.abs(shares[:, 1] - threshold)
            expected[name] = Expectation(_labels(target)[values], lead < 2 * margin)
    return expected


def _nudge(tensor: torch.Tensor) -> torch.Tensor:
    """Away from zero, so that whole numbers still pick the same embeddings."""
    if not tensor.is_floating_point():
        return tensor
    chosen = torch.from_numpy(np.random.default_rng(0).random(tensor.shape) < 0.5)
    return torch.where(chosen, tensor.nextafter(2 * tensor), tensor)


def _made_up(schema: Schema) -> Rows:
    """Rows with what training may have lacked: a missing value and an unseen label everywhere."""
    rng, rows, names = np.random.default_rng(0), 16, schema.input_names
    feeds: dict[str, NDArray[Any]] = {
        array.name: rng.random((rows, *array.shape), np.float32) for array in schema.arrays
    }
    shares = np.vstack(
        [rng.random((rows - 1, len(schema.numbers))), [np.nan] * len(schema.numbers)]
    )
    low, high = (np.array([getattr(c, end) for c in schema.numbers]) for end in ("low", "high"))
    numbers = low * (1 - shares) + high * shares
    if schema.packs_numbers:
        feeds[PACKED_INPUT] = numbers
    else:
        feeds |= {names[c.name]: numbers[:, n].copy() for n, c in enumerate(schema.numbers)}
    for column in schema.categories:
        known = rng.choice(np.array(list(column.slots), object), rows - 2)
        feeds[names[column.name]] = np.array([*known, "\N{SNOWMAN}", ""], object)
    return Rows(feeds)
