"""The GPU engine: several steps captured as one CUDA graph, and replayed for each chunk."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from seqdsl.training.engines.eager import EagerEngine
from seqdsl.training.examples import Examples
from seqdsl.training.step import Step
from seqdsl.utils.seeds import Seeds

_MOST_STEPS = 16  # Capturing a step costs as much as running it eagerly.
_CHUNK_VALUES = 2**24
_SHARE_FOR_DATA = 0.5
_CHUNKS_AHEAD = 3


class _Captured(NamedTuple):
    graph: Any
    inputs: list[Tensor]
    sums: list[Tensor]


class CudaGraphEngine(EagerEngine):
    """The host only queues work: nothing here waits for the card while the data fits on it."""

    name = "cuda-graph"

    def __init__(
        self, step: Step, examples: Examples, seeds: Seeds, device: torch.device, batch_size: int
    ) -> None:
        super().__init__(step, examples, seeds, device, batch_size)
        self.torch_threads = torch.get_num_threads()
        self.take_up(examples)
        self._generator = torch.Generator(device)
        self._stream, self._copy_stream = torch.cuda.Stream(device), torch.cuda.Stream(device)
        self._in_flight: deque[Any] = deque()
        self._graphs: dict[torch.Size, _Captured | None] = {}

    @property
    def chunk_steps(self) -> int:
        return max(1, min(_CHUNK_VALUES // self.values_fed(), _MOST_STEPS))

    def place(self, examples: Examples) -> Examples:
        free, _ = torch.cuda.mem_get_info(self.device.index)
        fits = sum(tensor.nbytes for tensor in examples.tensors()) <= free * _SHARE_FOR_DATA
        return examples.map(lambda tensor: tensor.to(self.device)) if fits else examples

    def take_up(self, examples: Examples) -> None:
        self.examples = self.place(examples)
        self._resident = self.examples is not examples

    @contextmanager
    def running(self) -> Iterator[None]:
        """The default stream cannot be captured."""
        outer = torch.cuda.current_stream(self.device)
        self._stream.wait_stream(outer)
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            outer.wait_stream(self._stream)

    def load(self, state: Sequence[Tensor]) -> None:
        """In place, because a graph reads and writes the addresses that it was captured with."""
        self.state = self.state or list(state)
        for own, new in zip(self.state, state, strict=True):
            own.copy_(new)

    def order(self, epoch: int, shuffle: bool) -> Tensor:
        if not self._resident:
            return super().order(epoch, shuffle)
        if not shuffle:
            return torch.arange(self.examples.rows, device=self.device)
        generator = self._seeded("order", epoch)
        return torch.randperm(self.examples.rows, device=self.device, generator=generator)

    def fetch(self, rows: Tensor, first_step: int) -> tuple[Examples, list[Tensor], Tensor]:
        chunk = self.examples.take(rows.reshape(-1))
        generator = self._seeded("noise", first_step) if self.step.noises else None
        noise = [each.draw(tuple(rows.shape), self.device, generator) for each in self.step.noises]
        rates = self.rates(first_step, len(rows)).pin_memory().to(self.device, non_blocking=True)
        return chunk if self._resident else self._prefetch(chunk), noise, rates

    def run(self, rows: Tensor, first_step: int) -> list[Tensor]:
        chunk, noise, rates = self.fetch(rows, first_step)
        inputs = [*chunk.tensors(), *noise, rates]
        if captured := self._graphs.get(rows.shape):
            for own, new in zip(captured.inputs, inputs, strict=True):
                own.copy_(new)
        elif rows.shape in self._graphs and self.name != EagerEngine.name:
            captured = self._graphs[rows.shape] = self._capture(chunk, noise, rates, inputs)
        if captured is None:
            # The first chunk of a shape is the warm-up that capturing needs.
            self._graphs[rows.shape] = None
            return self._advance_in_place(chunk, noise, rates)
        captured.graph.replay()
        return captured.sums

    def _advance_in_place(
        self, chunk: Examples, noise: list[Tensor], rates: Tensor
    ) -> list[Tensor]:
        state, sums = self.advance(self.state, chunk, noise, rates)
        self.load(state)
        return sums

    def _capture(
        self, chunk: Examples, noise: list[Tensor], rates: Tensor, inputs: list[Tensor]
    ) -> _Captured | None:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=self._stream):
                sums = self._advance_in_place(chunk, noise, rates)
        except RuntimeError:  # A capture runs nothing, so the state is as it was.
            self.name = EagerEngine.name
            return None
        return _Captured(graph, inputs, sums)

    def _prefetch(self, chunk: Examples) -> Examples:
        """Copy on a second stream, while the card still works on earlier chunks."""
        self._in_flight.append(self._stream.record_event())
        if len(self._in_flight) > _CHUNKS_AHEAD:
            self._in_flight.popleft().synchronize()
        with torch.cuda.stream(self._copy_stream):
            chunk = chunk.map(lambda tensor: tensor.pin_memory().to(self.device, non_blocking=True))
        self._stream.wait_stream(self._copy_stream)
        for tensor in chunk.tensors():
            tensor.record_stream(self._stream)
        return chunk

    def _seeded(self, purpose: Literal["order", "noise"], counter: int) -> torch.Generator:
        seed = self.seeds.generator(purpose, counter).integers(2**63)
        return self._generator.manual_seed(int(seed))
