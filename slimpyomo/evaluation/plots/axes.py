"""The axes, guides and legends that all plots share."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

GUIDE: dict[str, Any] = {"color": "0.6", "linestyle": "--", "linewidth": 1}


def axes_for(ax: Axes | None, height: float = 0.0) -> Axes:
    """A new figure is at least so many inches high."""
    if ax is None:
        import matplotlib.pyplot as plt  # importing it picks a backend, which the report has no need of

        figure, ax = plt.subplots(layout="constrained")
        figure.set_figheight(max(figure.get_figheight(), height))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shortened(label: str, most: int) -> str:
    label = " ".join(label.splitlines())
    return label if len(label) <= most else f"{label[: most - 1]}\u2026"


def unit_square(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = axes_for(ax)
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax


def with_legend(ax: Axes, place: Any) -> Axes:
    for text in ax.legend(loc=place, frameon=False, fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax
