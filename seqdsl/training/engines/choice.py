"""Picks the device and the engine. Shapes decide, never timings, so a seed gives one model."""

from contextlib import suppress

import torch

from seqdsl.errors import SeqdslError
from seqdsl.nn.pipeline import Pipeline
from seqdsl.nn.rules import Rule
from seqdsl.spec.methods import Device, Fit
from seqdsl.training.engines.cuda_graph import CudaGraphEngine
from seqdsl.training.engines.eager import EagerEngine
from seqdsl.training.engines.onnx_loop import OnnxLoopEngine
from seqdsl.training.examples import Examples
from seqdsl.training.step import Step
from seqdsl.utils.seeds import Seeds
from seqdsl_onnx.tracer import UntraceableError

# Packing a weight copies it twice, and saves running the update rule's operators for it alone.
_PACKED_ON_CPU = 2**13
_PACKED_ON_GPU = 2**20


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
    on_gpu, halved = device.type == "cuda", plan.precision == "bfloat16"
    weighted, batch_size = examples.weights is not None, plan.batch_size or 32
    packed_size = _PACKED_ON_GPU if on_gpu else _PACKED_ON_CPU
    step = Step(pipeline, rule, weighted=weighted, packed_size=packed_size, halved=halved)
    if plan.engine == "auto" and on_gpu:
        return CudaGraphEngine(step, examples, seeds, device, batch_size)
    if plan.engine == "auto" and not halved:
        with suppress(UntraceableError):
            return OnnxLoopEngine(step, examples, seeds, batch_size)
    return EagerEngine(step, examples, seeds, device, batch_size)
