"""From a spec and its data to a model that is ready to train, or to all that is wrong with them."""

from pathlib import Path

from seqdsl.data import Source, is_address
from seqdsl.errors import SeqdslError
from seqdsl.spec.loading import Spec
from seqdsl.training.material import Material


def gather(spec: Spec, data: Path | None) -> Material:
    """The spec's data. It is read despite errors elsewhere, so that one run reports them all."""
    model, material = spec.model, None
    if model and model.compiled and model.plan and isinstance(model.plan.x, Source):
        if data is not None:  # In place, so that problems still find their places in the spec.
            model.plan.x.source, model.plan.x.sha256 = data.absolute(), None
        faulty = bool(spec.places.diagnostics)
        try:
            with spec.collecting():
                if not (faulty and is_address(model.plan.x.source)):
                    material = model.gather(model.plan)
        except SeqdslError:
            if not faulty:
                raise
    spec.finish()
    if material is None:
        help = 'add data = Table("file.csv", target=...) and model.fit(data, epochs=10)'
        raise SeqdslError(f"{spec.path} does not say what to train on", help)
    return material
