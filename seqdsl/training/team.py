"""The processes that torchrun started to train one model. A lone process imports no torch here."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from seqdsl.errors import SeqdslError

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    """Every process must call the same methods in the same order."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    """The number of this process on its host, and so of its GPU."""

    @property
    def leads(self) -> bool:
        """The leader alone prints, and writes files."""
        return self.rank == 0

    def gather(self, value: Value) -> list[Value]:
        """Each process's value."""
        values = [value] * self.size
        if self.size > 1:
            with _talking() as distributed:
                distributed.all_gather_object(values, value)
        return values

    def from_leader(self, make: Callable[[], Value]) -> Value:
        holder: list[Any] = [make() if self.leads else None]
        if self.size > 1:
            with _talking() as distributed:
                distributed.broadcast_object_list(holder)
        return holder[0]  # type: ignore[no-any-return]

    def add_up(self, tensors: Sequence[Any]) -> None:
        """Overwrite each tensor with its sum over the processes."""
        with _talking() as distributed:
            for sending in [distributed.all_reduce(each, async_op=True) for each in tensors]:
                sending.wait()

    def insist_on(self, facts: dict[str, str]) -> None:
        leaders, *others = self.gather(facts)
        for rank, own in enumerate(others, 1):
            if differing := [name for name in leaders if own[name] != leaders[name]]:
                message = f"process {rank} has a different {' and '.join(differing)} from process 0"
                raise SeqdslError(message, "give every host the same files and the same command")


ALONE = Team()


@contextmanager
def joining() -> Iterator[Team]:
    """The team that the environment names, which is this process alone outside torchrun."""
    if int(os.environ.get("WORLD_SIZE", 1)) < 2 or "LOCAL_RANK" not in os.environ:
        yield ALONE
        return
    import torch

    with _talking() as distributed:
        has_cards = torch.cuda.is_available() and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if has_cards else "gloo")
    try:
        yield Team(
            distributed.get_rank(), distributed.get_world_size(), int(os.environ["LOCAL_RANK"])
        )
    finally:
        distributed.destroy_process_group()


@contextmanager
def _talking() -> Iterator[Any]:
    import torch.distributed

    try:
        yield torch.distributed
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise ConnectionError(f"another process has stopped or is out of reach: {cause}") from error
