"""The reference engine, which calls the step once for each batch, and the base of the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod

import numpy as np
import torch
from torch import Tensor

from seqdsl.nn.base import Noise
from seqdsl.training.engines import lazy_tables
from seqdsl.training.examples import Examples
from seqdsl.training.figures import measure
from seqdsl.training.step import Step
from seqdsl.utils.seeds import Seeds

_CHUNK_VALUES = 2**21
_CHUNK_WORK = 2**34
_MOST_STEPS = 512
_WORK_FOR_A_THREAD = 2**22


class EagerEngine:
    """Trains a chunk at a time: `rows` is `[steps, batch]`, and names the rows of each step."""

    name = "eager"

    def __init__(
        self, step: Step, examples: Examples, seeds: Seeds, device: torch.device, batch_size: int
    ) -> None:
        self.step, self.examples, self.seeds, self.device = step, examples, seeds, device
        self.batch_size = min(batch_size, examples.rows)
        self.state: list[Tensor] = []
        self._lazy = lazy_tables.LazyTables(step, self.batch_size, device.type == "cpu")
        self._work = step.work(self.batch_size, self._lazy.values_resting)
        self.torch_threads = threads_for(self._work)

    @property
    def chunk_steps(self) -> int:
        """Few enough that the chunk stays in the cache, and that Ctrl-C is heard promptly."""
        most = lazy_tables.STEPS if self._lazy.values_resting else _MOST_STEPS
        return max(1, min(_CHUNK_VALUES // self.values_fed(), _CHUNK_WORK // self._work, most))

    def values_fed(self) -> int:
        """How many values one step is given and gives back, besides its state."""
        pipeline = self.step.pipeline
        shapes = [each.shape for each in pipeline.heads] + [each.shape for each in self.step.noises]
        row = sum(map(prod, pipeline.network.input_shapes + shapes)) + pipeline.encoder.expansion
        return self.batch_size * row

    def place(self, examples: Examples) -> Examples:
        """Where this engine reads rows from fastest."""
        return examples

    def take_up(self, examples: Examples) -> None:
        """Train on these rows from now on."""
        self.examples = examples

    @contextmanager
    def running(self) -> Iterator[None]:
        # A dead unit's moving averages decay into denormals, which are many times slower.
        torch.set_flush_denormal(True)
        try:
            with torch_threads(self.torch_threads):
                yield
        finally:
            torch.set_flush_denormal(False)

    def load(self, state: Sequence[Tensor]) -> None:
        self.state = list(state)

    def order(self, epoch: int, shuffle: bool) -> Tensor:
        if not shuffle:
            return torch.arange(self.examples.rows)
        return torch.from_numpy(
            self.seeds.generator("order", epoch).permutation(self.examples.rows)
        )

    def run(self, rows: Tensor, first_step: int) -> list[Tensor]:
        """Take the steps, and return the sums of their rows' loss and metrics."""
        chunk, noise, rates = self.fetch(rows, first_step)
        state, sums = self.advance(*self._lazy.narrow(self.state, chunk), noise, rates)
        self.state = self._lazy.widen(self.state, state)
        return sums

    def fetch(self, rows: Tensor, first_step: int) -> tuple[Examples, list[Tensor], Tensor]:
        """A chunk's rows, noise and rates. They follow from the step's number, so runs resume."""
        chunk = self.examples.take(rows.reshape(-1)).map(lambda tensor: tensor.to(self.device))
        noise = []
        if self.step.noises:
            rng = self.seeds.generator("noise", first_step)
            noise = [_draw(each, rows.shape, rng).to(self.device) for each in self.step.noises]
        return chunk, noise, self.rates(first_step, len(rows)).to(self.device)

    def rehearsal(self) -> tuple[list[Tensor], list[Tensor]]:
        """What `scan` would be given for one step, for an engine to trace."""
        chunk, noise, rates = self.fetch(torch.arange(self.batch_size)[None], 0)
        state, chunk = self._lazy.narrow(self.step.load({}), chunk)
        return state, self.sequences(chunk, noise, rates)[0]

    def rates(self, first_step: int, steps: int) -> Tensor:
        return torch.from_numpy(np.array(self.step.rule.rates(first_step, steps), np.float32))

    def sequences(
        self, chunk: Examples, noise: Sequence[Tensor], rates: Tensor
    ) -> tuple[list[Tensor], list[Tensor]]:
        """What the steps are fed, and the truths. What needs no weights is done once, out here."""
        pipeline, steps = self.step.pipeline, rates.shape[1]
        truths = [head.spread_out(t) for head, t in zip(pipeline.heads, chunk.truths, strict=True)]
        goals = [head.goal(truth) for head, truth in zip(pipeline.heads, truths, strict=True)]
        batches = Examples(pipeline.encoder.prepare(chunk.inputs), goals, chunk.weights).tensors()
        return [
            *(x.view(steps, -1, *x.shape[1:]) for x in batches),
            *noise,
            *rates.unbind(),
        ], truths

    def advance(
        self, state: list[Tensor], chunk: Examples, noise: Sequence[Tensor], rates: Tensor
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The state after a chunk, and its sums."""
        heads = self.step.pipeline.heads
        sequences, truths = self.sequences(chunk, noise, rates)
        results = self.scan(state, sequences)
        state, outputs = results[: len(state)], results[len(state) :]
        raw = [stacked.flatten(0, 1) for stacked in outputs[: len(heads)]]
        penalty = outputs[-1].mean() if len(outputs) > len(heads) else None
        return state, measure(heads, raw, truths, chunk.weights, penalty)

    def scan(self, state: list[Tensor], sequences: Sequence[Tensor]) -> list[Tensor]:
        """A step for each entry of the sequences: the last state, then the rest stacked."""
        outputs = []
        for entries in zip(*sequences, strict=True):
            results = self.step(*state, *entries)
            state = results[: len(state)]
            outputs.append(results[len(state) :])
        return state + [torch.stack(each) for each in zip(*outputs, strict=True)]


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def threads_for(work: int) -> int:
    """One for each share of a step that repays waking it, up to what torch would use."""
    return max(1, min(work // _WORK_FOR_A_THREAD, torch.get_num_threads()))


def _draw(noise: Noise, rows: Sequence[int], rng: np.random.Generator) -> Tensor:
    shape = (*rows, *noise.shape)
    if noise.keep is None:
        return torch.from_numpy(rng.standard_normal(shape, np.float32))
    # Four masks' worth from each 64 random bits is several times faster than drawing floats.
    count = prod(shape)
    bits = rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count]
    return torch.from_numpy((bits <= max(round(noise.keep * 2**16) - 1, 0)).reshape(shape))
