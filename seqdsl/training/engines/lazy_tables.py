"""Keeps a step's cost from growing with the labels of a table's embedded columns.

An update rule passes over a whole embedding at every step, though a batch reads few of its rows.
So a chunk of steps is given only the rows that it reads, and the others rest, as in LazyAdam.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seqdsl.training.examples import Examples
from seqdsl.training.step import Step

STEPS = 16  # Long enough for most of a gradient's momentum to be spent.
_LEAST_SAVING = 4
_FEWEST_LABELS = 4096


class LazyTables:
    def __init__(self, step: Step, batch_size: int, wanted: bool) -> None:
        self._rows = STEPS * batch_size
        large = {
            position: module.vectors
            for position, module in step.pipeline.encoder.embeddings().items()
            if wanted
            and step.places_of(module.vectors)
            and len(module.vectors) > max(_LEAST_SAVING * self._rows, _FEWEST_LABELS)
            and not module.meets_unseen
        }
        self._places = {position: step.places_of(table) for position, table in large.items()}
        self.values_resting = sum((len(t) - self._rows) * t.shape[1] for t in large.values())
        self._read: dict[int, Tensor] = {}

    def narrow(self, state: Sequence[Tensor], chunk: Examples) -> tuple[list[Tensor], Examples]:
        """The state with the chunk's rows alone, and the chunk with its slots counted in those."""
        state, inputs = list(state), list(chunk.inputs)
        for position, places in self._places.items():
            slots, local = np.unique(inputs[position].numpy(), return_inverse=True)
            self._read[position], inputs[position] = (
                torch.from_numpy(slots),
                torch.from_numpy(local),
            )
            padded = torch.from_numpy(np.resize(slots, self._rows))  # A trace has fixed shapes.
            for place in places:
                state[place] = state[place].index_select(0, padded)
        return state, chunk._replace(inputs=inputs)

    def widen(self, whole: Sequence[Tensor], narrowed: list[Tensor]) -> list[Tensor]:
        for position, places in self._places.items():
            slots = self._read[position]
            for place in places:
                narrowed[place] = whole[place].index_copy_(0, slots, narrowed[place][: len(slots)])
        return narrowed
