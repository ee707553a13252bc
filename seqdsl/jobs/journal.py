"""A run's checkpoint, from which `--resume` ends with the weights of an unbroken run."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from seqdsl.callbacks.base import Callback, History
from seqdsl.errors import SeqdslError
from seqdsl.files import write_whole
from seqdsl.models.base import BaseModel
from seqdsl.models.saving import pack, public_spec, restore
from seqdsl.tables.shards import Shard
from seqdsl.training import folders, weights_file
from seqdsl.training.team import Team

_LEAST_SECONDS = 1.0
_TIMES_ITS_COST = 30


class RunJournal:
    """Written between epochs, as often as takes a thirtieth of the time."""

    def __init__(
        self, model: BaseModel, folder: Path, identity: dict[str, str], resumes: bool, team: Team
    ) -> None:
        self.model, self.path, self.identity = model, folder / folders.CHECKPOINT, identity
        self._writes = team.leads
        self._saved = team.from_leader(
            lambda: weights_file.unpack(self.path) if resumes and self.path.exists() else None
        )
        if self._saved:
            refuse_changes(self._saved.record.get("identity", {}), identity)
        self._next = 0.0

    def restore(self) -> None:
        if self._saved is not None:
            restore(self.model, self._saved, self.model.learner().schema)
        elif self._writes:
            self.write(History(), ())

    def resume(self, history: History, hooks: Sequence[Callback]) -> None:
        if self._saved is None:
            return
        record, tensors = self._saved
        history.epoch, history.history = record["epoch"], record["history"]
        for n, (hook, (memory, count)) in enumerate(zip(hooks, record["callbacks"], strict=False)):
            hook.memory = memory
            hook.arrays = [tensors[f"callback/{n}/{k}"].numpy() for k in range(count)]

    def is_due(self) -> bool:
        return self._writes and time.monotonic() >= self._next

    def write(self, history: History, hooks: Sequence[Callback]) -> None:
        started = time.monotonic()
        arrays = {
            f"callback/{n}/{k}": torch.from_numpy(array)
            for n, hook in enumerate(hooks)
            for k, array in enumerate(hook.arrays)
        }
        progress = {
            "identity": self.identity,
            "epoch": history.epoch,
            "history": history.history,
            "callbacks": [(getattr(hook, "memory", {}), len(hook.arrays)) for hook in hooks],
        }
        write_whole(
            self.path, pack(self.model, public_spec(self.model), {}, True, arrays, **progress)
        )
        now = time.monotonic()
        self._next = now + max(_LEAST_SECONDS, _TIMES_ITS_COST * (now - started))


def identify(model: BaseModel, files: Sequence[Shard], seed: int) -> dict[str, str]:
    """What a run's weights depend on. A shard's name may give it columns."""
    digests = hashlib.sha256()
    for shard in files:
        with shard.path.open("rb") as file:
            digests.update(os.fsencode(shard.name) + hashlib.file_digest(file, "sha256").digest())
    spec = hashlib.sha256(public_spec(model).encode()).hexdigest()
    return {"spec": spec, "data": digests.hexdigest(), "seed": str(seed)}


def refuse_changes(earlier: dict[str, str], now: dict[str, str]) -> None:
    if changed := [part for part in now if earlier.get(part) != now[part]]:
        message = (
            f"this run began with a different {' and '.join(changed)}, so it cannot be resumed"
        )
        raise SeqdslError(message, "give what it began with, or start again with --force")


def seed_of(weights: Path) -> int:
    return int(weights_file.unpack(weights).record["seeds"][0])


def earlier_seed(folder: Path) -> int | None:
    """That of the run in this folder, if there is one."""
    if (checkpoint := folder / folders.CHECKPOINT).exists():
        return seed_of(checkpoint)
    return finished_record(folder).get("seed")


def finished_record(folder: Path) -> dict[str, Any]:
    """Empty unless the folder's latest run has finished."""
    if (folder / folders.CHECKPOINT).exists() or not (folder / folders.RECORD).exists():
        return {}
    try:
        return dict(json.loads((folder / folders.RECORD).read_bytes()))
    except (ValueError, TypeError):
        raise SeqdslError(f"{folder / folders.RECORD} is damaged", "train with --force") from None
