"""Each loss, element by element, with Keras's formulas. Those for classes take logits."""

import torch
import torch.nn.functional as F
from torch import Tensor

from seqdsl import losses


def terms(loss: losses.Loss, output: Tensor, truth: Tensor, unit: Tensor | None = None) -> Tensor:
    """Terms whose mean is the loss. `unit` is what 1 is worth, if the target was standardised."""
    if isinstance(loss, losses.Crossentropy) and loss.label_smoothing:
        classes = 2 if loss.task == "binary" else output.shape[-1]
        truth = truth * (1 - loss.label_smoothing) + loss.label_smoothing / classes
    match loss:
        case losses.MeanSquaredError():
            return (output - truth).square()
        case losses.MeanAbsoluteError():
            return (output - truth).abs()
        case losses.Huber():
            return _huber(output - truth, loss.delta, unit)
        case losses.Poisson():
            return output - truth * (output + 1e-7).log()
        case losses.BinaryCrossentropy():
            return F.binary_cross_entropy_with_logits(output, truth, reduction="none")
        case losses.CategoricalCrossentropy() | losses.SparseCategoricalCrossentropy():
            return -(truth * output.log_softmax(-1)).sum(-1)
        case losses.BinaryFocalCrossentropy():
            share = output.sigmoid()
            error = truth * (1 - share) + (1 - truth) * share
            plain = F.binary_cross_entropy_with_logits(output, truth, reduction="none")
            balance = truth * loss.alpha + (1 - truth) * (1 - loss.alpha)
            return _focus(error, loss.gamma) * (
                plain * balance if loss.apply_class_balancing else plain
            )
        case losses.CategoricalFocalCrossentropy():
            logs = output.log_softmax(-1)
            return -loss.alpha * (_focus(1 - logs.exp(), loss.gamma) * truth * logs).sum(-1)
    raise NotImplementedError(loss)


def _focus(error: Tensor, gamma: float) -> Tensor:
    """Below 1, the power's slope at no error would be infinite."""
    return error.clamp(min=1e-7) ** gamma


def _huber(error: Tensor, delta: float, unit: Tensor | None) -> Tensor:
    bend = error.new_full((), delta) if unit is None else delta / unit
    size = error.abs()
    inside = size - (size - bend).relu()
    huber = inside * (size - 0.5 * inside)
    # Far below one deviation, the bend would shrink every gradient with it.
    return huber if unit is None else huber / torch.clamp(bend, max=1.0)
