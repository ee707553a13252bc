"""What happens after one output of the network: its loss, its metrics and its answers."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqdsl.layers.base import Sizes
from seqdsl.nn.activation import Activated
from seqdsl.nn.losses import terms
from seqdsl.nn.metrics import meter_for
from seqdsl.runtime.schema import Target
from seqdsl.spec import heads

_EPSILON = 1e-7  # Keras's bound on probabilities.
_LARGEST = 3e38


class Head(nn.Module):
    """Works on the `raw` output: logits under a loss for classes, else standardised numbers."""

    def __init__(self, head: heads.Head, shape: Sizes, targets: Sequence[Target]) -> None:
        super().__init__()
        self.loss, self.weight = head.loss, head.weight
        self.shape, self.targets, self.from_logits = shape, targets, head.from_logits
        self.binary = head.loss.task == "binary" or (
            head.loss.task == "number" and (shape[-1] == 1 or head.ending == "sigmoid")
        )
        # On clipped probabilities, a saturated wrong answer would have no gradient.
        self.skips_activation = (
            head.loss.for_classes
            and head.ending == ("sigmoid" if self.binary else "softmax")
            and isinstance(head.layer.module, Activated)
            and head.layer.ending("linear") == head.ending
        )
        self.meters = [meter_for(metric, self.binary) for metric in head.metrics]
        self.is_scaled = any((t.center, t.spread, t.log_offset) != (0, 1, None) for t in targets)
        self.has_logs = any(target.log_offset is not None for target in targets)
        self.center = _buffer([target.center for target in targets], torch.float64)
        self.spread = _buffer([target.spread for target in targets], torch.float64)
        self.offset = _buffer([target.log_offset or 0 for target in targets], torch.float64)
        self.logged = _buffer([target.log_offset is not None for target in targets], torch.bool)

    def raw(self, output: Tensor) -> Tensor:
        """From the network's output, when that is not taken before its activation."""
        if not self.loss.for_classes or self.from_logits:
            return output
        shares = output if self.binary else output / output.sum(-1, keepdim=True)
        shares = shares.clamp(_EPSILON, 1 - _EPSILON)
        return shares.log() - (1 - shares).log() if self.binary else shares.log()

    def spread_out(self, truth: Tensor) -> Tensor:
        """The truth in the output's shape: class numbers become one-hot rows."""
        if truth.is_floating_point():
            return truth
        return (truth[..., None] == torch.arange(self.shape[-1], device=truth.device)).float()

    def goal(self, truth: Tensor) -> Tensor:
        """What `raw` is trained toward, from a truth that is spread out."""
        if self.has_logs:
            truth = torch.where(self.logged, (truth + self.offset).log(), truth)
        return ((truth - self.center) / self.spread if self.is_scaled else truth).float()

    def training_loss(self, raw: Tensor, goal: Tensor, weights: Tensor | None) -> Tensor:
        unit = self.spread.float() if self.is_scaled else None
        return _weighted(terms(self.loss, raw, goal, unit), weights).mean() * self.weight

    def decode(self, raw: Tensor) -> Tensor:
        """Probabilities, or numbers in the target's own units."""
        if self.loss.for_classes:
            return raw.sigmoid() if self.binary else raw.softmax(-1)
        numbers = raw.double() * self.spread + self.center if self.is_scaled else raw
        if self.has_logs:
            powers = numbers.clamp(max=math.log(_LARGEST)).exp() - self.offset
            return torch.where(self.logged, powers, numbers)
        return numbers

    def sums(self, raw: Tensor, truth: Tensor, weights: Tensor | None) -> list[Tensor]:
        """The loss, then each metric, summed over these rows."""
        answers = raw if self.loss.for_classes and not self.meters else self.decode(raw)
        scored = raw if self.loss.for_classes else answers
        losses = _weighted(terms(self.loss, scored, truth), weights)
        sums = [meter.sums(answers, truth, raw) for meter in self.meters]
        return [losses.mean() * len(raw), *sums]

    def answers(self, raw: Tensor) -> list[Tensor]:
        """The file's outputs for each target: the prediction, then any probabilities."""
        kind, shape = self.targets[0].kind, self.targets[0].shape
        if kind == "flags":
            return [(raw > 0).long(), raw.sigmoid()]
        if kind == "number":
            numbers = self.decode(raw).clamp(-_LARGEST, _LARGEST)
            return [numbers] if shape else [numbers[:, n].double() for n in range(self.shape[0])]
        if self.binary:
            # Softmax keeps small probabilities exact, which onnxruntime's Sigmoid does not.
            neither = torch.arange(2.0, device=raw.device)
            logits = [raw[:, n : n + 1] * neither for n in range(len(self.targets))]
        else:
            logits = [raw]
        return [x for each in logits for x in (each.argmax(1), each.softmax(1))]


def _buffer(values: Sequence[float], dtype: torch.dtype) -> Tensor:
    return nn.Buffer(torch.tensor(values, dtype=dtype), persistent=False)


def _weighted(terms: Tensor, weights: Tensor | None) -> Tensor:
    return terms if weights is None else terms * weights.reshape(-1, *[1] * (terms.dim() - 1))
