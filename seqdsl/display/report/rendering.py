"""The templates, in which whatever is not `Markup` is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from seqdsl.display.figures import figure_beside
from seqdsl.display.scores import figure
from seqdsl.display.text import plain

_TEMPLATES = Environment(
    loader=PackageLoader("seqdsl.display.report"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: value if isinstance(value, Markup) else plain(value),
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(figure=figure, figure_beside=figure_beside, count="{:,}".format)


def render(template: str, **values: object) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values))
