"""The engine for large layers: at each step, traced gradients and then an update in place."""

from collections.abc import Sequence

import torch
from torch import Tensor

from seqdsl.training.engines.eager import EagerEngine
from seqdsl.training.engines.in_place import updating
from seqdsl.training.engines.onnx_loop import OnnxLoopEngine
from seqdsl.training.engines.traced import Apply, Sweep, Tensors, traced_sweep


class StepwiseEngine(EagerEngine):
    """Its gradients come from torch unless `trace` has succeeded."""

    _sweeps: dict[int, Sweep] | None = None
    """For each size of batch."""

    def trace(self) -> None:
        """Raises `UntraceableError` for a step that has an operator without a rule."""
        self._threads = self.torch_threads
        with self.running():
            self._sweeps = {self.batch_size: self._traced(*self.rehearsal())}
        # Idle torch threads would spin on the cores that onnxruntime needs.
        self.name, self.torch_threads = OnnxLoopEngine.name, 1

    def scan(self, state: list[Tensor], sequences: Sequence[Tensor]) -> list[Tensor]:
        step, rows = self.step, sequences[0].shape[1]
        if self._sweeps and rows not in self._sweeps:
            self._sweeps[rows] = self._traced(state, sequences)
        sweep = self._sweeps[rows] if self._sweeps else self._sweep_in_torch
        weights, memories, statistics = step.parted(state)
        rates = iter(torch.stack([*sequences[step.batch_length :]], 1).tolist())
        with updating(step.rule, weights, memories) as update:
            rest = sweep(
                weights,
                statistics,
                sequences[: step.batch_length],
                lambda gradients: update(step.clip(self.agree_on(gradients)), next(rates)),
            )
        return step.joined(weights, memories) + rest

    def agree_on(self, gradients: list[Tensor]) -> list[Tensor]:
        return gradients

    def _traced(self, state: list[Tensor], sequences: Sequence[Tensor]) -> Sweep:
        weights, _, statistics = self.step.parted(state)
        batches = sequences[: self.step.batch_length]
        return traced_sweep(self.step, weights + statistics, batches, self._threads)

    def _sweep_in_torch(
        self, weights: Tensors, statistics: Tensors, batches: Tensors, apply: Apply
    ) -> list[Tensor]:
        groups, carried, outputs = len(weights), len(weights) + len(statistics), []
        for batch in zip(*batches, strict=True):
            results = self.step.differentiate(*weights, *statistics, *batch)
            apply(results[:groups])
            statistics = results[groups:carried]
            outputs.append(results[carried:])
        return [*statistics, *map(torch.stack, zip(*outputs, strict=True))]
