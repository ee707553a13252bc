"""The training step: one pure function of tensors, which every engine runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice

import torch
from torch import Tensor
from torch.func import functional_call

from seqdsl.errors import SeqdslError
from seqdsl.nn.pipeline import Pipeline
from seqdsl.nn.rules import Rule

Memory = dict[str, list[Tensor]]
"""What the update rule keeps for each weight, by the weight's name."""


class Step:
    """`(state, batch, noise, rates)` to `(state, raw outputs, penalty)`, each a run of tensors.

    The state is the weights in groups, each followed by the rule's memory of it, and then the
    moving statistics. Weights of up to `packed_size` values form one group, as a single vector,
    so that the update rule's operators run once for all of them.
    """

    def __init__(
        self, pipeline: Pipeline, rule: Rule, *, weighted: bool, packed_size: float, halved: bool
    ) -> None:
        self.pipeline, self.rule, self.weighted, self.halved = pipeline, rule, weighted, halved
        self.weights: dict[str, Tensor] = {
            path: weight for path, weight in pipeline.named_parameters() if weight.requires_grad
        }
        if not self.weights:
            raise SeqdslError("the model has no weights to train", "add or unfreeze a layer")
        self.size = sum(weight.numel() for weight in self.weights.values())
        small = [path for path, weight in self.weights.items() if weight.numel() <= packed_size]
        self.groups = [small] * bool(small) + [[path] for path in self.weights if path not in small]
        self.statistics = pipeline.moving_statistics()
        self.noises = pipeline.network.noises()
        self._depth = 1 + len(rule.first_memory())
        self.state_length = len(self.groups) * self._depth + len(self.statistics)
        fed = pipeline.encoder.prepared_count + len(pipeline.heads) + weighted
        self.batch_length = fed + len(self.noises)
        names = {id(weight): name for name, weight in pipeline.named_weights().items()}
        self._names = {path: names[id(weight)] for path, weight in self.weights.items()}

    def __call__(self, *tensors: Tensor) -> list[Tensor]:
        weights, memories, statistics = self.parted(tensors[: self.state_length])
        given = iter(tensors[self.state_length :])
        batch, rates = _take(given, self.batch_length), list(given)
        results = self.differentiate(*weights, *statistics, *batch)
        gradients = self.clip(results[: len(weights)])
        groups = zip(weights, gradients, memories, strict=True)
        moved, kept = zip(*(self.rule.update(*group, rates) for group in groups), strict=True)
        return [*self.joined(moved, kept), *results[len(weights) :]]

    def differentiate(self, *tensors: Tensor, share: float = 1.0) -> list[Tensor]:
        """`(weights, statistics, batch, noise)` to `(gradients, statistics, raw, penalty)`.

        `share` is how much of the whole batch these rows are.
        """
        heads, given = self.pipeline.heads, iter(tensors)
        weights = {
            path: weight.detach().requires_grad_()
            for path, weight in self._by_path(_take(given, len(self.groups))).items()
        }
        statistics = dict(zip(self.statistics, given, strict=False))
        prepared = _take(given, self.pipeline.encoder.prepared_count)
        goals = _take(given, len(heads))
        row_weights = next(given) if self.weighted else None
        noise = list(given)

        # The call puts the statistics that its layers replaced back into this dict.
        swapped = weights | statistics
        with torch.enable_grad():
            with _halving(prepared[0].device) if self.halved else nullcontext():
                raw, penalty = functional_call(
                    self.pipeline, swapped, (prepared, noise), tie_weights=False
                )
            losses = [
                head.training_loss(output, goal, row_weights)
                for head, output, goal in zip(heads, raw, goals, strict=True)
            ]
            penalties = [] if penalty is None else [penalty]
            total = sum([*losses[1:], *penalties], losses[0])
            total = total if share == 1 else total * share
            gradients = self._grouped(torch.autograd.grad(total, list(weights.values())))
        moved = [swapped[path] for path in self.statistics]
        return [tensor.detach() for tensor in (*gradients, *moved, *raw, *penalties)]

    def clip(self, gradients: list[Tensor]) -> list[Tensor]:
        if not self.rule.clips:
            return gradients
        return self._grouped(self.rule.clip(list(self._by_path(gradients).values())))

    def parted(
        self, state: Sequence[Tensor]
    ) -> tuple[list[Tensor], list[list[Tensor]], list[Tensor]]:
        """Each group's weights, each group's memory, and the moving statistics."""
        given = iter(state)
        groups = [_take(given, self._depth) for _ in self.groups]
        return [each[0] for each in groups], [each[1:] for each in groups], list(given)

    def joined(self, weights: Sequence[Tensor], memories: Sequence[list[Tensor]]) -> list[Tensor]:
        """The state up to its statistics."""
        return [x for first, rest in zip(weights, memories, strict=True) for x in (first, *rest)]

    def places_of(self, weight: Tensor) -> range:
        """Where a weight and its memory stand in the state; empty if it is packed with others."""
        for group, paths in enumerate(self.groups):
            if len(paths) == 1 and self.weights[paths[0]] is weight:
                return range(group * self._depth, (group + 1) * self._depth)
        return range(0)

    def work(self, batch_size: int, values_resting: int = 0) -> int:
        """A step's cost in multiplications. Updating a weight takes as long as some dozens."""
        return 3 * batch_size * self.pipeline.network.products() + 100 * (
            self.size - values_resting
        )

    def load(self, memory: Mapping[str, Sequence[Tensor]]) -> list[Tensor]:
        """A state made of the pipeline's weights and this memory."""
        state = []
        for paths in self.groups:
            layers = [self._with_memory(path, memory) for path in paths]
            state += [_pack(tensors).clone() for tensors in zip(*layers, strict=True)]
        return state + [buffer.clone() for buffer in self.statistics.values()]

    def store(self, state: Sequence[Tensor]) -> Memory:
        """Put a state's weights into the pipeline, and return its memory."""
        (groups, memories, statistics), memory = self.parted(state), {}
        for paths, group, remembered in zip(self.groups, groups, memories, strict=True):
            weights, *kept = (self._unpack(paths, packed) for packed in (group, *remembered))
            for path in paths:
                self.weights[path].detach().copy_(weights[path])
                memory[self._names[path]] = [each[path] for each in kept]
        for buffer, values in zip(self.statistics.values(), statistics, strict=True):
            buffer.copy_(values)
        return memory

    def _with_memory(self, path: str, memory: Mapping[str, Sequence[Tensor]]) -> list[Tensor]:
        weight = self.weights[path].detach()
        if self._names[path] in memory:
            return [weight, *(tensor.to(weight.device) for tensor in memory[self._names[path]])]
        return [weight, *(torch.full_like(weight, fill) for fill in self.rule.first_memory())]

    def _by_path(self, groups: Sequence[Tensor]) -> dict[str, Tensor]:
        parts = map(self._unpack, self.groups, groups)
        return {path: tensor for part in parts for path, tensor in part.items()}

    def _grouped(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        given = iter(tensors)
        return [_pack(_take(given, len(paths))) for paths in self.groups]

    def _unpack(self, paths: Sequence[str], packed: Tensor) -> dict[str, Tensor]:
        if len(paths) == 1:
            return {paths[0]: packed}
        parts = packed.split_with_sizes([self.weights[path].numel() for path in paths])
        return {p: part.view(self.weights[p].shape) for p, part in zip(paths, parts, strict=True)}


def _halving(device: torch.device) -> torch.autocast:
    """A CUDA graph cannot hold autocast's cache of weights."""
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)


def _pack(tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat([each.reshape(-1) for each in tensors])


def _take(tensors: Iterator[Tensor], count: int) -> list[Tensor]:
    return list(islice(tensors, count))
