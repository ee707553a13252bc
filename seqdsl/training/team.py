"""The processes that torchrun started to train one model. A lone process imports no torch here."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
    leader: int = 0

    @property
    def leads(self) -> bool:
        """The leader alone prints, and writes files."""
        return self.rank == self.leader

    def led_by_highest(self, claim: float) -> "Team":
        claims = self.gather(claim)
        return replace(self, leader=claims.index(max(claims)))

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
                distributed.broadcast_object_list(holder, self.leader)
        return holder[0]  # type: ignore[no-any-return]

    def add_up(self, tensor: Any) -> None:
        """Overwrite the tensor with its sum over the processes."""
        with _talking() as distributed:
            distributed.all_reduce(tensor)

    def insist_on(self, facts: dict[str, str]) -> None:
        leaders, *others = self.gather(facts)
        for rank, own in enumerate(others, 1):
            if differing := [name for name in leaders if own[name] != leaders[name]]:
                message = f"process {rank} differs from process 0 in its {' and '.join(differing)}"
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
        store, rank, size = next(distributed.rendezvous("env://"))
        store = distributed.PrefixStore(_new_name(store, rank, size), store)
        backend = "cpu:gloo,cuda:nccl" if has_cards else "gloo"
        distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
    try:
        yield Team(rank, size, int(os.environ["LOCAL_RANK"]))
    finally:
        distributed.destroy_process_group()


def _new_name(store: Any, rank: int, size: int) -> str:
    """One that all agree on: after a restart, torchrun's store still has the old addresses."""
    own = secrets.token_hex(8)
    if rank:
        store.set(f"seqdsl/asks/{rank}", own)
        name: str = store.get(f"seqdsl/answer/{own}").decode()
        store.add(f"seqdsl/told/{name}", 1)
        return name
    while store.add(f"seqdsl/told/{own}", 0) < size - 1:
        for other in range(1, size):
            store.set(f"seqdsl/answer/{store.get(f'seqdsl/asks/{other}').decode()}", own)
        time.sleep(0.02)
    return own


@contextmanager
def _talking() -> Iterator[Any]:
    import torch.distributed

    try:
        yield torch.distributed
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise ConnectionError(f"another process has stopped or is out of reach: {cause}") from error
