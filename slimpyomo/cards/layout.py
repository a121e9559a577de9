"""Paragraphs and tables, as text and as HTML."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from rich.cells import cell_len

_WIDEST_LABEL = 60


class Grid(NamedTuple):
    """A table whose first `labels` columns are text, set flush left; the others are numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 0
    wraps: bool = False  # whether long labels go on in further lines of text


Section = str | Grid


class Printable(ABC):
    """Something that shows its sections as text, and in a notebook as HTML."""

    @abstractmethod
    def _sections(self) -> list[Section]: ...

    def __str__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return as_html(self._sections())


def as_text(parts: Sequence[Section]) -> str:
    return "\n\n".join(part if isinstance(part, str) else _grid_as_text(part) for part in parts)


def _grid_as_text(grid: Grid) -> str:
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in (grid.header, *grid.rows)]
    if grid.wraps:
        wrapped = (
            [textwrap.wrap(cell, _WIDEST_LABEL) if len(cell) > _WIDEST_LABEL else [cell] for cell in row]
            for row in rows
        )
        rows = [list(line) for cells in wrapped for line in zip_longest(*cells, fillvalue="")]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])

    def padded(cell: str, column: int) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return cell + padding if column < grid.labels else padding + cell

    return "\n".join("  " + "  ".join(padded(cell, k) for k, cell in enumerate(row)).rstrip() for row in rows)


def as_html(parts: Sequence[Section]) -> str:
    """Render the sections, the first as a heading. Notebooks are told not to read a `$` as mathematics."""
    title, *rest = (
        html.escape(part).replace("\n", "<br>") if isinstance(part, str) else _grid_as_html(part) for part in parts
    )
    body = "".join(f'<div style="margin:0.6em 0">{part}</div>' for part in rest)
    return f'<div class="slimpyomo tex2jax_ignore mathjax_ignore"><strong>{title}</strong>{body}</div>'


def _grid_as_html(grid: Grid) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        sides = ("left" if k < grid.labels else "right" for k in range(len(cells)))
        return "".join(
            f'<{tag} style="text-align:{side};padding:0.15em 0.7em">{html.escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in grid.rows)
    return f"<table><thead><tr>{row(grid.header, 'th')}</tr></thead><tbody>{body}</tbody></table>"


def percent_risk(risk: Any) -> str:
    """Write a predicted risk, which is never nil or certain."""
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def percent_seen(share: float) -> str:
    return "0%" if share <= 0 else "100%" if share >= 1 - 1e-12 else percent_risk(share)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
