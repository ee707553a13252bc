"""Charts as inline SVG. Without pyplot, so that no window opens and a user's figures stay."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from io import StringIO
from typing import Concatenate, Literal, ParamSpec

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from seqdsl.display.text import plain
from seqdsl.runtime.scores import Array

_MOST_CURVES, _MOST_POINTS, _BINS = 6, 400, 10
_COLOURS = ["2563c9", "d9730d", "18936a", "c2376b", "7a52c7", "8a6d3b", "1799b5", "5b6676"]
_STYLE = {
    "axes.edgecolor": "#ccd5e1",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": "#5b6676",
    "axes.prop_cycle": f"cycler(color={['#' + colour for colour in _COLOURS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titley": 1.02,
    "font.size": 9,
    "grid.color": "#edf0f4",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "seqdsl",
    "text.parse_math": False,
    "xtick.color": "#5b6676",
    "ytick.color": "#5b6676",
}
_Arguments = ParamSpec("_Arguments")


def _chart(draw: Callable[Concatenate[Axes, _Arguments], None]) -> Callable[_Arguments, Markup]:
    @wraps(draw)
    def as_svg(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Markup:
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
            figure = Figure((3.7, 2.9))
            axes = figure.add_axes((0.2, 0.16, 0.76, 0.73))
            axes.locator_params(nbins=5)
            draw(axes, *args, **kwargs)
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(text := StringIO(), format="svg", metadata=blank)
        svg = text.getvalue()
        return Markup(
            svg[svg.index("<svg") :].replace("<svg", '<svg style="width:100%;height:auto"')
        )

    return as_svg


def learning_curves(history: Mapping[str, Sequence[float]], first_epoch: int = 1) -> list[Markup]:
    names = [name for name in history if not name.startswith("val_")]
    names.sort(key=lambda name: name != "loss")
    return [_curve(name, history, first_epoch) for name in names[:_MOST_CURVES]]


@_chart
def _curve(axes: Axes, name: str, history: Mapping[str, Sequence[float]], first: int) -> None:
    splits = {"train": history[name], "validation": history.get(f"val_{name}")}
    for values in filter(None, splits.values()):
        shown = _thinned(len(values))
        axes.plot(shown + first, np.array(values, float)[shown], marker="." * (len(values) < 30))
    _legend(axes, [split for split, values in splits.items() if values], "best")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.set(title=_short(name), xlabel="epoch")
    _shorten_ticks(axes)


@_chart
def roc(axes: Axes, curves: Mapping[str, tuple[Array, Array]]) -> None:
    """Each curve is given as whether a row is positive, and its score."""
    for positive, scores in curves.values():
        cuts = np.append(np.inf, np.unique(scores)[::-1])
        cuts = cuts[_thinned(len(cuts))]
        sides = [np.sort(scores[side]) for side in (~positive, positive)]
        axes.plot(*(1 - side.searchsorted(cuts) / len(side) for side in sides))
    _legend(axes, list(curves), "lower right")
    _diagonal(axes, 0, 1)
    axes.set(title="ROC curve", xlabel="false positive rate", ylabel="true positive rate")


@_chart
def calibration(axes: Axes, happened: Array, said: Array, label: str) -> None:
    bins = np.array_split(said.argsort(), min(max(len(said) // 20, 1), _BINS))
    _diagonal(axes, 0, 1)
    axes.plot(*([values[rows].mean() for rows in bins] for values in (said, happened)), "o-", ms=4)
    axes.set(title="Calibration", xlabel=_short(label), ylabel="observed share")


@_chart
def against_truth(axes: Axes, truth: Array, predicted: Array) -> None:
    _scatter(axes, predicted, truth)
    _diagonal(axes, min(truth.min(), predicted.min()), max(truth.max(), predicted.max()))
    axes.set(title="Actual against predicted", xlabel="predicted", ylabel="actual")
    _shorten_ticks(axes)


@_chart
def residuals(axes: Axes, truth: Array, predicted: Array, bounds: Sequence[Array]) -> None:
    _scatter(axes, predicted, truth - predicted)
    order = predicted.argsort()[_thinned(len(predicted))]
    if bounds:
        lower, upper = ((bound - predicted)[order] for bound in bounds)
        axes.fill_between(predicted[order], lower, upper, color="C1", alpha=0.15, linewidth=0)
    axes.axhline(0, color="#8793a3", linewidth=1, linestyle="--")
    title = "Residuals, with the interval" if bounds else "Residuals"
    axes.set(title=title, xlabel="predicted", ylabel="actual - predicted")
    _shorten_ticks(axes)


@_chart
def error_sizes(axes: Axes, errors: Array) -> None:
    axes.stairs(*np.histogram(errors, 30), fill=True, zorder=2)
    axes.set(title="Errors", xlabel="actual - predicted", ylabel="count")
    _shorten_ticks(axes)


def _scatter(axes: Axes, x: Array, y: Array) -> None:
    shown = _thinned(len(x))
    axes.plot(x[shown], y[shown], "o", markersize=3.5, alpha=0.45, markeredgewidth=0)


def _diagonal(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], "--", color="#8793a3", linewidth=1)


def _legend(axes: Axes, labels: Sequence[str], place: Literal["best", "lower right"]) -> None:
    # Labels that are passed in may start with an underscore.
    axes.legend(list(axes.lines), [_short(label) for label in labels], loc=place)


def _shorten_ticks(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        if high - low > 5000:
            axis.set_major_formatter(EngFormatter(sep=""))


def _thinned(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(np.int64)


def _short(text: str) -> str:
    text = plain(text).replace("\n", " ")
    return text if len(text) <= 36 else f"{text[:35]}…"
