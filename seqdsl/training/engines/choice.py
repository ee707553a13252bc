"""Picks the device and the engine. Shapes decide, never timings, so a seed gives one model."""

from contextlib import suppress

import torch

from seqdsl.errors import SeqdslError
from seqdsl.nn.pipeline import Pipeline
from seqdsl.nn.rules import Rule
from seqdsl.spec.methods import Device, Fit
from seqdsl.training.engines.cuda_graph import CudaGraphEngine
from seqdsl.training.engines.data_parallel import DataParallelEngine
from seqdsl.training.engines.eager import EagerEngine
from seqdsl.training.engines.in_place import has_kernel
from seqdsl.training.engines.onnx_loop import OnnxLoopEngine
from seqdsl.training.engines.stepwise import StepwiseEngine
from seqdsl.training.engines.traced import has_two_lanes
from seqdsl.training.examples import Examples
from seqdsl.training.step import Step
from seqdsl.training.team import Team
from seqdsl.utils.seeds import Seeds
from seqdsl_onnx.tracer import UntraceableError

# Packing a weight copies it twice, and saves running the update rule's operators for it alone.
_PACKED_ON_CPU = 2**13
_PACKED_ON_GPU = 2**20
# From this many weights, a fused update saves more than a return to Python at each step costs.
_FUSED_FROM = 25_000


def choose_device(wanted: Device, team: Team) -> torch.device:
    if wanted == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        if team.local_rank >= (cards := torch.cuda.device_count()):
            message = f"this host has more processes than its {cards} GPUs"
            raise SeqdslError(message, "pass --nproc-per-node gpu to torchrun, or use --device cpu")
        if team.size > 1:
            torch.cuda.set_device(team.local_rank)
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
    team: Team,
) -> EagerEngine:
    on_gpu, halved = device.type == "cuda", plan.precision == "bfloat16"
    weighted, batch_size = examples.weights is not None, plan.batch_size or 32
    packed_size = _PACKED_ON_GPU if on_gpu else _PACKED_ON_CPU
    step = Step(pipeline, rule, weighted=weighted, packed_size=packed_size, halved=halved)
    traces = plan.engine == "auto" and not on_gpu and not halved
    if team.size > 1:
        shared = DataParallelEngine(step, examples, seeds, device, batch_size, team)
        if traces:
            with suppress(UntraceableError):
                shared.trace()
        return shared
    if plan.engine == "auto" and on_gpu:
        return CudaGraphEngine(step, examples, seeds, device, batch_size)
    if traces:
        stepwise = StepwiseEngine(step, examples, seeds, device, batch_size)
        fuses = has_kernel(rule) and step.size > _FUSED_FROM
        with suppress(UntraceableError):
            if not (fuses or has_two_lanes(step, stepwise.batch_size, stepwise.torch_threads)):
                return OnnxLoopEngine(step, examples, seeds, batch_size)
            stepwise.trace()
            return stepwise
    return EagerEngine(step, examples, seeds, device, batch_size)
