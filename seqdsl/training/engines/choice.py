"""Picks the device and the engine. Shapes decide, never timings, so a seed gives one model."""

from contextlib import suppress

import torch

from seqdsl.errors import SeqdslError
from seqdsl.nn.pipeline import Pipeline
from seqdsl.nn.rules import Rule
from seqdsl.spec.methods import Device, Fit
from seqdsl.training.engines.eager import EagerEngine
from seqdsl.training.engines.onnx_loop import OnnxLoopEngine
from seqdsl.training.examples import Examples
from seqdsl.training.step import Step
from seqdsl.utils.seeds import Seeds
from seqdsl_onnx.tracer import UntraceableError


def choose_device(wanted: Device) -> torch.device:
    if wanted == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if wanted == "cuda":
        cause = "finds no GPU" if torch.version.cuda else "was built without CUDA"
        raise SeqdslError(f"the device is cuda, but torch {cause}", "use the device auto or cpu")
    return torch.device("cpu")


def choose_engine(
    pipeline: Pipeline,
    rule: Rule,
    examples: Examples,
    plan: Fit,
    seeds: Seeds,
    device: torch.device,
) -> EagerEngine:
    step = Step(
        pipeline, rule, weighted=examples.weights is not None, packed_size=8192, halved=False
    )
    batch_size = plan.batch_size or 32
    if plan.engine == "auto" and device.type == "cpu":
        with suppress(UntraceableError):
            return OnnxLoopEngine(step, examples, seeds, batch_size)
    return EagerEngine(step, examples, seeds, device, batch_size)
