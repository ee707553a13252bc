"""What happens after one output of the network: its loss, its metrics and its answers."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqdsl.layers.base import Sizes
from seqdsl.layers.blocks import Ensemble
from seqdsl.nn.losses import terms
from seqdsl.nn.metrics import meter_for
from seqdsl.runtime.schema import Target, Uncertainty
from seqdsl.spec import heads

_EPSILON = 1e-7  # Keras's bound on probabilities.
_SMALLEST, _LARGEST = 1e-30, 3e38


class Head(nn.Module):
    """Works on the `raw` output: logits under a loss for classes, else standardised numbers.

    After an ensemble, `raw` has an axis for the members after that of the rows.
    """

    def __init__(self, head: heads.Head, shape: Sizes, targets: Sequence[Target]) -> None:
        super().__init__()
        self.loss, self.weight = head.loss, head.weight
        self.shape, self.targets, self.from_logits = shape, targets, head.from_logits
        self.binary = head.loss.task == "binary" or (
            head.loss.task == "number" and (shape[-1] == 1 or head.ending == "sigmoid")
        )
        # On clipped probabilities, a saturated wrong answer would have no gradient.
        self.skips_activation = head.loss.for_classes and bool(
            head.layer.module.gives_logits("sigmoid" if self.binary else "softmax")
        )
        self.of_members = isinstance(head.layer, Ensemble)
        self.fitted = [Uncertainty(target.name) for target in targets]
        self.meters = [meter_for(metric, self.binary) for metric in head.metrics]
        self.is_scaled = any((t.center, t.spread, t.log_offset) != (0, 1, None) for t in targets)
        self.has_logs = any(target.log_offset is not None for target in targets)
        self.center = _buffer([target.center for target in targets], torch.float64)
        self.spread = _buffer([target.spread for target in targets], torch.float64)
        self.offset = _buffer([target.log_offset or 0 for target in targets], torch.float64)
        self.logged = _buffer([target.log_offset is not None for target in targets], torch.bool)

    def raw(self, output: Tensor) -> Tensor:
        """From what the last layer gives to a loss."""
        if not self.loss.for_classes or self.from_logits or self.skips_activation:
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
        goal = goal[:, None].expand_as(raw) if self.of_members else goal
        unit = self.spread.float() if self.is_scaled else None
        return _weighted(terms(self.loss, raw, goal, unit), weights).mean() * self.weight

    def merged(self, raw: Tensor) -> Tensor:
        """Without the members' axis: their mean number, or the logits of their mean probability."""
        if not self.of_members:
            return raw
        if not self.loss.for_classes:
            return raw.mean(1)
        logs = (_two_sided(raw[..., None]) if self.binary else raw).softmax(-1).mean(1)
        logs = logs.clamp(min=_SMALLEST).log()
        return logs[..., 1] - logs[..., 0] if self.binary else logs

    def calibrated(self, raw: Tensor) -> Tensor:
        merged, pairs = self.merged(raw), [(each.scale, each.shift) for each in self.fitted]
        if set(pairs) == {(1, 0)}:
            return merged
        scale, shift = merged.new_tensor(pairs).T
        return torch.add(merged * scale, shift)

    def prediction(self, output: Tensor, raw: Tensor, as_probabilities: bool) -> Tensor:
        """What `predict` gives: the layer's own output, unless the head has more to say."""
        refined = self.of_members or any((x.scale, x.shift) != (1, 0) for x in self.fitted)
        if self.from_logits and not as_probabilities:
            return self.calibrated(raw)
        plain = not (refined or self.is_scaled or self.from_logits)
        return output if plain else self.decode(self.calibrated(raw)).float()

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
        raw = self.calibrated(raw)
        answers = raw if self.loss.for_classes and not self.meters else self.decode(raw)
        scored = raw if self.loss.for_classes else answers
        losses = _weighted(terms(self.loss, scored, truth), weights)
        sums = [meter.sums(answers, truth, raw) for meter in self.meters]
        return [losses.mean() * len(raw), *sums]

    def answers(self, raw: Tensor) -> list[Tensor]:
        """The file's outputs for each target: the prediction, then probabilities or bounds."""
        raw, kind = self.calibrated(raw), self.targets[0].kind
        if kind == "flags":
            return [(raw > 0).long(), raw.sigmoid()]
        if kind == "number":
            return self._numbers(raw)
        answers = []
        for n, fitted in enumerate(self.fitted):
            logits = _two_sided(raw[:, n : n + 1]) if self.binary else raw
            shares = logits.softmax(1)
            chosen = (
                logits.argmax(1) if fitted.threshold is None else shares[:, 1] > fitted.threshold
            )
            answers += [chosen.long(), shares]
        return answers

    def _numbers(self, raw: Tensor) -> list[Tensor]:
        if self.fitted[0].reach:
            base, growth, least = raw.new_tensor([each.reach for each in self.fitted]).T
            sides = raw.new_tensor([0, -1, 1])[:, None, None]
            raw = raw + torch.maximum(raw * growth + base, least) * sides
        numbers = self.decode(raw).clamp(-_LARGEST, _LARGEST)
        if self.targets[0].shape:
            return [numbers]
        columns = [numbers[..., n].double() for n in range(len(self.targets))]
        if self.fitted[0].reach:
            return [column[side] for column in columns for side in range(3)]
        return columns


def _two_sided(logit: Tensor) -> Tensor:
    """For a softmax, which keeps small probabilities exact where onnxruntime's Sigmoid does not."""
    return logit * torch.arange(2.0, device=logit.device)


def _buffer(values: Sequence[float], dtype: torch.dtype) -> Tensor:
    return nn.Buffer(torch.tensor(values, dtype=dtype), persistent=False)


def _weighted(terms: Tensor, weights: Tensor | None) -> Tensor:
    return terms if weights is None else terms * weights.reshape(-1, *[1] * (terms.dim() - 1))
