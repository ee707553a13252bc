"""Runs a pipeline on many rows without training it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seqdsl.callbacks.base import Logs
from seqdsl.nn.pipeline import Pipeline
from seqdsl.training.examples import Examples, Supply
from seqdsl.training.figures import Totals, measure
from seqdsl.training.team import ALONE, Team

# Values computed in one chunk: what a CPU's cache holds, or enough to fill a GPU.
_CHUNK_VALUES = {"cpu": 2**21, "cuda": 2**26}


@contextmanager
def answering(pipeline: Pipeline) -> Iterator[None]:
    was_training = pipeline.training
    try:
        with torch.no_grad():
            pipeline.eval()
            yield
    finally:
        pipeline.train(was_training)


def chunks(pipeline: Pipeline, examples: Supply) -> Iterator[Examples]:
    device = pipeline.heads[0].center.device
    rows = _CHUNK_VALUES.get(device.type, 2**21) // pipeline.row_size()
    return examples.in_chunks(max(rows, 16), device)


def evaluate(pipeline: Pipeline, examples: Supply, team: Team = ALONE) -> Logs:
    add_figures(totals := Totals(pipeline), pipeline, examples, team)
    totals.pool(team)
    return totals.logs()


def add_figures(totals: Totals, pipeline: Pipeline, examples: Supply, team: Team = ALONE) -> None:
    """The processes of a team take the chunks in turn."""
    with answering(pipeline):
        for number, chunk in enumerate(chunks(pipeline, examples)):
            if number % team.size != team.rank:
                totals.add([], chunk.rows)
                continue
            raw, penalty = pipeline(pipeline.encoder.prepare(chunk.inputs))
            truths = [
                head.spread_out(t) for head, t in zip(pipeline.heads, chunk.truths, strict=True)
            ]
            totals.add(measure(pipeline.heads, raw, truths, chunk.weights, penalty), chunk.rows)


def compute(
    pipeline: Pipeline, function: Callable[..., Sequence[Tensor]], examples: Examples
) -> list[NDArray[Any]]:
    """Each result of one of the pipeline's methods, for all rows."""
    with answering(pipeline):
        parts = [
            [result.numpy(force=True) for result in function(*chunk.inputs)]
            for chunk in chunks(pipeline, examples)
        ]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
