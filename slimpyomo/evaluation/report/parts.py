"""What a section of the report can hold, beside paragraphs and tables."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from slimpyomo.cards.layout import Section


class Heading(NamedTuple):
    text: str
    level: int = 4


class Picture(NamedTuple):
    caption: str
    source: str


class Gallery(NamedTuple):
    pictures: Sequence[Picture]
    is_wide: bool = False  # two in a row, and not three


Part = Section | Heading | Picture | Gallery


def picture(plot: Callable[..., Any], source: Any, caption: str, width: float, key_lines: int = 0) -> Picture:
    """With room for some `key_lines`, the legend goes under the axes."""
    figure = Figure(figsize=(width, 2.9 + 0.18 * key_lines), layout="constrained")
    ax = plot(source, figure.subplots())
    if key_lines:
        ax.get_legend().set(loc="upper center", bbox_to_anchor=(0.5, -0.22))
        ax.set_anchor("N")
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(caption, "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode())
