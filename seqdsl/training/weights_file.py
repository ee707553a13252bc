"""`weights.safetensors`: the tensors of a run, with all else that restoring it takes in its header.

One file is replaced in one stroke, so a run is never half of one save and half of another.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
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
from seqdsl.runtime.soundness import Figures, has_type, is_sound
from seqdsl.training.learner import Learner

FORMAT = 1
_KEY = "seqdsl"
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_KINDS = {
    **dict.fromkeys(("steps", "epochs"), int),
    **dict.fromkeys(("seeds", "memory"), list[int]),
    "weights": list[str],
    "about": dict[str, Any],
    "spec": str,
    "metrics": Figures,
    "learning_rate": float | None,
}


class Saved(NamedTuple):
    record: dict[str, Any]
    tensors: dict[str, Tensor]

    @property
    def schema(self) -> Schema:
        return replace(Schema.from_json(self.record["schema"]), uncertainty=())

    def restore_weights(self, learner: Learner) -> None:
        for head, shape in zip(learner.pipeline.heads, learner.checked.output_shapes, strict=True):
            counts = [len(target.classes) for target in head.targets]
            if len(counts) == 1 and counts[0] not in (0, max(shape[-1], 2)):
                message = f"the run has {counts[0]} classes, but its model has {shape[-1]} units"
                raise SeqdslError(message, "train or save the model again")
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
    with suppress(safetensors.SafetensorError, *_MALFORMED):
        with safetensors.safe_open(path, "pt") as file:  # type: ignore[no-untyped-call,unused-ignore]
            record = json.loads(file.metadata()[_KEY])
            if record["format"] > FORMAT:
                message = f"{path} has format {record['format']}; this seqdsl reads up to {FORMAT}"
                raise SeqdslError(message, "upgrade seqdsl")
            saved = Saved(record, {name: file.get_tensor(name).clone() for name in file.keys()})  # noqa: SIM118
        if _is_whole(saved):
            return saved
    message = f"{path} is damaged, or was not written by seqdsl"
    raise SeqdslError(message, "train or save the model again")


def _is_whole(saved: Saved) -> bool:
    record, tensors = saved
    return (
        all(has_type(record[key], kind) for key, kind in _KINDS.items())
        and is_sound(Schema.from_json(record["schema"]))
        and min(record["steps"], record["epochs"], *record["seeds"]) >= 0
        and len(record["memory"]) == len(record["weights"])
        and all(f"weight/{n}" in tensors for n in range(len(record["weights"])))
        and all(
            tensors[f"memory/{n}/{k}"].shape == tensors[f"weight/{n}"].shape
            for n, depth in enumerate(record["memory"])
            for k in range(depth)
        )
    )
