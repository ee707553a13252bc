"""A figure that stands among larger ones."""

from seqdsl.display.scores import figure


def figure_beside(value: float | None, largest: float | None) -> str:
    """Without an exponent where it is merely small beside the others."""
    if value is not None and abs(value) < 0.001 and abs(largest or 0) > 0.01:
        return f"{value:z.4f}"
    return figure(value)
