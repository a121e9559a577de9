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


Part = Section | Heading | Picture | Gallery


def picture(plot: Callable[..., Any], source: Any, caption: str, width: float) -> Picture:
    figure = Figure(figsize=(width, 2.9), layout="constrained")
    plot(source, figure.subplots())
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(caption, "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode())
