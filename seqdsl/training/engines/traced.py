"""A step's gradients as an onnxruntime graph that reads the weights in torch's own memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seqdsl.runtime.sessions import bind_in_place, onnxruntime
from seqdsl.training.step import Step
from seqdsl_onnx.graph import Graph, Port
from seqdsl_onnx.lowering import lower_graph
from seqdsl_onnx.serialize import serialize
from seqdsl_onnx.tracer import record

Tensors = Sequence[Tensor]
Apply = Callable[[list[Tensor]], None]
Sweep = Callable[[Tensors, Tensors, Tensors, Apply], list[Tensor]]
"""Given weights, statistics and batches, it hands each batch's gradients to the last argument,
which changes the weights in place. It returns the last statistics, and then the rest stacked."""

_ERRORS_ONLY = 3
_ROWS_FOR_A_LANE = 64


def traced_sweep(step: Step, inputs: Tensors, batches: Tensors, threads: int) -> Sweep:
    """Raises `UntraceableError` for a step that has an operator without a rule."""
    if not has_two_lanes(step, rows := batches[0].shape[1], threads):
        return _Lane(_graph(step, inputs, batches, 1.0), threads)
    graph = _graph(step, inputs, [each[:, : rows // 2] for each in batches], 0.5)
    return partial(_in_two_lanes, _Lane(graph, threads // 2), _Lane(graph, threads // 2))


def has_two_lanes(step: Step, rows: int, threads: int) -> bool:
    """Batch statistics need the whole batch."""
    return not (rows % 2 or threads % 2 or step.statistics) and rows >= 2 * _ROWS_FOR_A_LANE


def open_for_training(graph: Graph, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(serialize(graph), options, ["CPUExecutionProvider"])


def _graph(step: Step, inputs: Tensors, batches: Tensors, share: float) -> Graph:
    example = [*inputs, *(each[0].contiguous() for each in batches)]
    return lower_graph(record(partial(step.differentiate, share=share), example))


class _Lane:
    """It copies with numpy, whose calls take a fraction of the time of torch's."""

    def __init__(self, graph: Graph, threads: int) -> None:
        self._graph, self._session = graph, open_for_training(graph, threads)
        self._binding = self._session.io_binding()
        self._outputs = _buffers(graph.outputs)
        _bind(self._binding.bind_output, graph.outputs, self._outputs)

    def __call__(
        self, weights: Tensors, statistics: Tensors, batches: Tensors, apply: Apply
    ) -> list[Tensor]:
        groups, carried = len(weights), len(weights) + len(statistics)
        moving = [each.numpy().copy() for each in statistics]
        batch, steps = _buffers(self._graph.inputs[carried:]), len(batches[0])
        inputs = [*(each.numpy() for each in weights), *moving, *batch]
        _bind(self._binding.bind_input, self._graph.inputs, inputs)
        gradients = list(map(torch.from_numpy, self._outputs[:groups]))
        stacked = [np.empty((steps, *x.shape), x.dtype) for x in self._outputs[carried:]]
        fed = [(own, each.numpy()) for own, each in zip(batch, batches, strict=True)]
        kept = list(zip(stacked, self._outputs[carried:], strict=True))
        moved = list(zip(moving, self._outputs[groups:carried], strict=True))
        for number in range(steps):
            for own, every in fed:
                own[...] = every[number]
            self._session.run_with_iobinding(self._binding)
            for every, own in kept:
                every[number] = own
            for old, new in moved:
                old[...] = new
            apply(gradients)
        return list(map(torch.from_numpy, (*moving, *stacked)))


def _in_two_lanes(
    first: _Lane, second: _Lane, weights: Tensors, none: Tensors, batches: Tensors, apply: Apply
) -> list[Tensor]:
    """Half of each batch on each side: only weights and gradients pass between their caches."""
    halves = zip(*(each.chunk(2, 1) for each in batches), strict=True)
    handed: SimpleQueue[list[Tensor] | None] = SimpleQueue()
    goes_on: SimpleQueue[bool] = SimpleQueue()

    def hand_over(gradients: list[Tensor]) -> None:
        handed.put(gradients)
        if not goes_on.get():
            raise CancelledError

    def apply_both(gradients: list[Tensor]) -> None:
        torch._foreach_add_(gradients, handed.get() or other.result())
        apply(gradients)
        goes_on.put(True)

    with ThreadPoolExecutor(1) as pool:
        try:
            own_half = next(halves)
            other = pool.submit(second, weights, none, next(halves), hand_over)
            other.add_done_callback(lambda _: handed.put(None))
            pairs = zip(first(weights, none, own_half, apply_both), other.result(), strict=True)
        finally:
            goes_on.put(False)
    # A penalty is one number a step.
    return [torch.cat(pair, 1) if pair[0].dim() > 1 else (pair[0] + pair[1]) / 2 for pair in pairs]


def _buffers(ports: Sequence[Port]) -> list[NDArray[Any]]:
    return [np.empty([size or 0 for size in port.shape], port.dtype) for port in ports]


def _bind(bind: Any, ports: Sequence[Port], arrays: Sequence[NDArray[Any]]) -> None:
    for port, array in zip(ports, arrays, strict=True):
        bind_in_place(bind, port.name, array)
