"""What a printed card says, and how that looks as text and as HTML."""

import html
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

from slimpyomo.cards.bands import coarsen

if TYPE_CHECKING:
    from slimpyomo.cards.scorecard import Scorecard

_MOST_PRINTED_TOTALS = 30


class Grid(NamedTuple):
    """A table whose first `labels` columns are text, set flush left; the others are numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 0


Section = str | Grid


def sections(card: "Scorecard") -> list[Section]:
    """Lay a card out as paragraphs and tables."""
    lines = sorted(card.points.items(), key=lambda line: -line[1])
    total = f"total {'-' if card.intercept < 0 else '+'} {abs(card.intercept):.10g}"
    log_odds = f"({total})" if card.scale == 1 else f"{card.scale:.10g} * ({total})"
    return [
        f"Risk score for {card.classes[1]!r} (against {card.classes[0]!r})",
        Grid(["Item", "Points"], [[name, f"{points:+d}"] for name, points in lines], labels=1)
        if lines
        else "No items.",
        f"Total: each item's points times its value (yes is 1, no is 0), added up.\nRisk = 1 / (1 + exp(-{log_odds}))",
        *([_risk_grid(card)] if card.bands else []),
    ]


def _risk_grid(card: "Scorecard") -> Grid:
    def span(low: str, high: str) -> str:
        return low if low == high else f"{low} to {high}"

    rows = [
        [
            span(f"{band.low + 0:.6g}", f"{band.high + 0:.6g}"),
            span(f"{card.risk(band.low):.1%}", f"{card.risk(band.high):.1%}"),
            f"{band.rows:,}",
            f"{band.positive_weight / band.weight:.1%}",
        ]
        for band in coarsen(card.bands, _MOST_PRINTED_TOTALS, -card.intercept)
    ]
    return Grid(["Total", "Risk", "Rows", "Observed"], rows)


def as_text(parts: Sequence[Section]) -> str:
    return "\n\n".join(part if isinstance(part, str) else _grid_as_text(part) for part in parts)


def _grid_as_text(grid: Grid) -> str:
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in (grid.header, *grid.rows)]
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
