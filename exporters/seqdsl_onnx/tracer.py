"""Records the aten operators that a torch function runs, backward pass included."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from seqdsl_onnx.graph import Shape

TensorFunction = Callable[..., Sequence[Tensor]]


class UntraceableError(Exception):
    """The function does something that no graph here can express."""


@dataclass(eq=False, slots=True)
class Slot:
    """A tensor that depends on the inputs. All other tensors are constants."""

    dtype: torch.dtype
    shape: Shape


class Call(NamedTuple):
    operator: str
    args: list[Any]
    kwargs: dict[str, Any]
    reads: list[Slot]
    results: list[Slot | None]


class Trace(NamedTuple):
    inputs: list[Slot]
    calls: list[Call]
    outputs: list[Slot | Tensor]


def record(function: TensorFunction, inputs: Sequence[Tensor]) -> Trace:
    """A trace for inputs of exactly these shapes, without the calls that no output needs."""
    # Copies, because tensors are told apart by their memory.
    inputs = [tensor.detach().clone() for tensor in inputs]
    recorder = _Recorder()
    slots = [recorder.new_slot(tensor) for tensor in inputs]
    with recorder:
        results = function(*inputs)
    outputs = [recorder.substitute(tensor, []) for tensor in results]
    needed = {output for output in outputs if isinstance(output, Slot)}
    calls = []
    for call in reversed(recorder.calls):
        if not needed.isdisjoint(call.results):
            needed.update(call.reads)
            calls.append(call)
    return Trace(slots, calls[::-1], outputs)


def record_for_any_batch(function: TensorFunction, row: Sequence[Tensor]) -> Trace:
    """A trace whose batch axis is open: the sizes that differ between two batches are None."""
    trace, other = (record(function, [torch.cat([x[:1]] * rows) for x in row]) for rows in (2, 3))
    if [call.operator for call in trace.calls] != [call.operator for call in other.calls]:
        raise UntraceableError("the operators depend on the size of the batch")
    for slot, twin in zip(_slots(trace), _slots(other), strict=True):
        slot.shape = tuple(
            a if a == b else None for a, b in zip(slot.shape, twin.shape, strict=True)
        )
    return trace


def _slots(trace: Trace) -> list[Slot]:
    return [*trace.inputs, *(slot for call in trace.calls for slot in call.results if slot)]


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[Call] = []
        # Each tensor is kept, so that no later one is given its memory.
        self._slots: dict[Hashable, tuple[Slot, Tensor]] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping dynamo means importing it, which takes longer than a small fit."""
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        reads: list[Slot] = []
        operator = func._schema.name.removeprefix("aten::")
        mutates = operator.endswith("_")
        # A constant that is about to be overwritten is recorded as it is now.
        before = [args[0].clone(), *args[1:]] if mutates and not self._slot(args[0]) else args
        traced_args = self.substitute(before, reads)
        traced_kwargs = {key: self.substitute(item, reads) for key, item in (kwargs or {}).items()}
        result = func(*args, **(kwargs or {}))
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise UntraceableError(f"{operator} is random")
        if reads and not operator.endswith("_like") and not operator.startswith("new_"):
            tensors = result if isinstance(result, list | tuple) else [result]
            if not all(isinstance(each, Tensor | None) for each in tensors):
                raise UntraceableError(f"{operator} hands data to Python")
            slots = [None if tensor is None else self.new_slot(tensor) for tensor in tensors]
            self.calls.append(Call(operator.rstrip("_"), traced_args, traced_kwargs, reads, slots))
        return result

    def new_slot(self, tensor: Tensor) -> Slot:
        slot = Slot(tensor.dtype, tuple(tensor.shape))
        self._slots[_identity(tensor)] = (slot, tensor)
        return slot

    def substitute(self, item: Any, reads: list[Slot]) -> Any:
        if isinstance(item, list | tuple):
            return [self.substitute(each, reads) for each in item]
        if isinstance(item, Tensor) and (slot := self._slot(item)):
            reads.append(slot)
            return slot
        return item

    def _slot(self, tensor: Tensor) -> Slot | None:
        return self._slots.get(_identity(tensor), (None,))[0]


def _identity(tensor: Tensor) -> Hashable:
    """Autograd hands back saved tensors as new objects, so `id` would lose them."""
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype
