"""The CPU engine: the traced step as the body of a loop that onnxruntime runs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from seqdsl.training.engines.eager import EagerEngine
from seqdsl.training.engines.traced import open_for_training
from seqdsl.training.examples import Examples
from seqdsl.training.step import Step
from seqdsl.utils.seeds import Seeds
from seqdsl_onnx.lowering import lower_loop
from seqdsl_onnx.tracer import record


class OnnxLoopEngine(EagerEngine):
    name = "onnxruntime"

    def __init__(self, step: Step, examples: Examples, seeds: Seeds, batch_size: int) -> None:
        """Raises `UntraceableError` for a step that has an operator without a rule."""
        super().__init__(step, examples, seeds, torch.device("cpu"), batch_size)
        # Idle torch threads would spin on the cores that the loop needs.
        self._threads, self.torch_threads = self.torch_threads, 1
        self._sessions: dict[int, Any] = {}
        with self.running():
            self._session_for(*self.rehearsal())

    def scan(self, state: list[Tensor], sequences: Sequence[Tensor]) -> list[Tensor]:
        feeds = {f"input{n}": x.numpy() for n, x in enumerate((*state, *sequences))}
        return list(map(torch.from_numpy, self._session_for(state, sequences).run(None, feeds)))

    def _session_for(self, state: Sequence[Tensor], sequences: Sequence[Tensor]) -> Any:
        """The last, smaller batch gets its own trace: padding would spoil batch statistics."""
        batch_size = sequences[0].shape[1]
        if batch_size not in self._sessions:
            trace = record(self.step, [*state, *(x[0] for x in sequences)])
            self._sessions[batch_size] = open_for_training(
                lower_loop(trace, len(state)), self._threads
            )
        return self._sessions[batch_size]
