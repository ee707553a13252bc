"""From a spec and its data to a model that is ready to train, or to all that is wrong with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from seqdsl.data import Source, is_address
from seqdsl.errors import SeqdslError
from seqdsl.features.splits import Fold
from seqdsl.models.base import BaseModel
from seqdsl.spec.loading import Spec
from seqdsl.spec.methods import Fit
from seqdsl.tables.shards import Shard, find_shards
from seqdsl.tables.sources import locate
from seqdsl.training.folders import weights_path
from seqdsl.training.material import Material
from seqdsl.training.team import ALONE, Team
from seqdsl.utils.seeds import Seeds


class Ready(NamedTuple):
    model: BaseModel
    plan: Fit
    material: Material


@dataclass
class Request:
    """What the command line adds to a spec."""

    seed: int = 0
    data: Path | None = None
    init: Path | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    """To the arguments of the spec's fit."""
    team: Team = ALONE

    def apply(self, spec: Spec) -> Fit | None:
        """In place, so that problems still find their places in the spec."""
        model = spec.model
        if not (model and model.compiled and model.plan and isinstance(model.plan.x, Source)):
            return None
        model.seeds = Seeds(self.seed)
        if self.data is not None:
            model.plan.x.source, model.plan.x.sha256 = self.data.absolute(), None
        for name, value in self.changes.items():
            setattr(model.plan, name, value)
        return model.plan

    def prepare(self, spec: Spec, fold: Fold | None = None) -> Ready:
        """The data is read despite errors elsewhere, so that one run reports them all."""
        plan, material, faulty = self.apply(spec), None, bool(spec.places.diagnostics)
        if spec.model and plan and not (faulty and is_address(plan.x.source)):
            try:
                with spec.collecting():
                    if self.init and not faulty:
                        spec.model.load_weights(self.init)
                    material = spec.model.gather(plan, fold)
            except SeqdslError:
                if not faulty:
                    raise
        model = spec.finish()
        if plan is None or material is None:
            help = 'add data = Table("file.csv", target=...) and model.fit(data, epochs=10)'
            raise SeqdslError(f"{spec.path} does not say what to train on", help)
        material.team = self.team
        return Ready(model, plan, material)

    def files(self, plan: Fit) -> list[Shard]:
        """Every file that the fit reads."""
        sources = [x for x in (plan.x, plan.validation_data) if isinstance(x, Source)]
        read = [locate(s, name) for s in sources for name in s.locations if getattr(s, name)]
        read += [weights_path(self.init)] if self.init else []
        return [shard for path in read for shard in find_shards(path)]
