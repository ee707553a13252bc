"""`weights.safetensors`: the tensors of a run, with all else that restoring it takes in its header.

One file is replaced in one stroke, so a run is never half of one save and half of another.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
from torch import Tensor

from seqdsl import __version__
from seqdsl.errors import SeqdslError
from seqdsl.nn.base import copy_in
from seqdsl.runtime.schema import Schema
from seqdsl.training.learner import Learner

FORMAT = 1
_KEY = "seqdsl"


class Saved(NamedTuple):
    record: dict[str, Any]
    tensors: dict[str, Tensor]

    @property
    def schema(self) -> Schema:
        return replace(Schema.from_json(self.record["schema"]), uncertainty=())

    def restore_weights(self, learner: Learner) -> None:
        arrays = [self.tensors[f"weight/{n}"].numpy() for n in range(len(self.record["weights"]))]
        copy_in(learner.pipeline.named_weights(), arrays)
        learner.adjust(Schema.from_json(self.record["schema"]).uncertainty)

    def restore_training(self, learner: Learner) -> None:
        learner.steps, learner.epochs = self.record["steps"], self.record["epochs"]
        learner.about, learner.stored_scores = self.record["about"], self.record["metrics"]
        learner.memory = {
            name: [self.tensors[f"memory/{n}/{k}"] for k in range(depth)]
            for n, name in enumerate(learner.pipeline.named_weights())
            if (depth := self.record["memory"][n])
        }


def pack(
    learner: Learner, with_optimizer: bool, others: Mapping[str, Tensor], **record: Any
) -> bytes:
    weights = learner.pipeline.named_weights()
    memory = [learner.memory.get(name, []) if with_optimizer else [] for name in weights]
    tensors = {f"weight/{n}": weight for n, weight in enumerate(weights.values())}
    tensors |= {f"memory/{n}/{k}": x for n, kept in enumerate(memory) for k, x in enumerate(kept)}
    tensors |= others
    record |= {
        "format": FORMAT,
        "version": __version__,
        "schema": learner.published.to_json(),
        "seeds": learner.seeds,
        "steps": learner.steps if with_optimizer else 0,
        "epochs": learner.epochs,
        "about": learner.about,
        "weights": list(weights),
        "memory": list(map(len, memory)),
    }
    apart = {name: x.detach().cpu().contiguous().clone() for name, x in tensors.items()}
    return safetensors.torch.save(apart, {_KEY: json.dumps(record)})


def unpack(path: Path) -> Saved:
    try:
        with safetensors.safe_open(path, "pt") as file:  # type: ignore[no-untyped-call,unused-ignore]
            record = json.loads(file.metadata()[_KEY])
            if record["format"] > FORMAT:
                message = f"{path} has format {record['format']}; this seqdsl reads up to {FORMAT}"
                raise SeqdslError(message, "upgrade seqdsl")
            return Saved(record, {name: file.get_tensor(name).clone() for name in file.keys()})  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError) as error:
        message = f"{path} is damaged, or was not written by seqdsl"
        raise SeqdslError(message, "train or save the model again") from error
