"""How a model and a history show themselves in a notebook. None leaves it to `repr`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from seqdsl.callbacks.base import History
from seqdsl.runtime.schema import Schema
from seqdsl.spec.checks import check_model

if TYPE_CHECKING:
    from seqdsl.models.base import BaseModel


def model_html(model: "BaseModel", schema: Schema | None) -> str | None:
    if not find_spec("jinja2") or not model.graph.calls:
        return None
    from seqdsl.display.report.network import network_svg

    rows = None
    if schema:
        from seqdsl.training.material import row_shapes

        rows = row_shapes(schema)
    return network_svg(check_model(model.graph, None, rows), schema)


def history_html(history: History) -> str | None:
    if not find_spec("matplotlib") or not history.epoch:
        return None
    from seqdsl.display.report.charts import learning_curves

    charts = learning_curves(history.history, history.epoch[0] + 1)
    return "".join(
        f'<div style="display:inline-block;width:340px;background:#fff">{svg}</div>'
        for svg in charts
    )
