"""What a printed card says, and how that looks as text and as HTML."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from slimpyomo.cards.bands import Band, coarsen
from slimpyomo.data.raw import spelling

if TYPE_CHECKING:
    from slimpyomo.cards.card import Card
    from slimpyomo.cards.rule_set import RuleSet
    from slimpyomo.cards.scorecard import Scorecard

_MOST_PRINTED_TOTALS, _RULE_WIDTH = 30, 62


class Grid(NamedTuple):
    """A table whose first `labels` columns are text, set flush left; the others are numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 0


Section = str | Grid


def sections(card: "Scorecard") -> list[Section]:
    """Lay a card out as paragraphs and tables, in the form of its kind."""
    title, form = _FORMS[card.kind]
    counts = [_counts(card)] if card.bands and card.kind != "list" else []
    return [_heading(title, card), *form(card), *counts]


def rule_set_sections(card: "RuleSet") -> list[Section]:
    """Lay a rule set out with what each rule covers."""
    heading, (negative, positive), is_dnf = _heading("Rule set", card), card.classes, card.kind == "dnf"
    if not card.features:
        return [heading, f"Always predict {card.classes[is_dnf == bool(card.rules)]!r}."]
    header, key = ["", "Rule"], ""
    figures: list[list[str]] = [[] for _ in card.rules]
    if card.bands:
        header += ["Rows", "Coverage", "Precision"]
        figures = [
            [f"{rule.rows:,}", f"{rule.coverage:.1%}", f"{rule.precision:.1%}" if rule.rows else "-"]
            for rule in card.rule_table().itertuples()
        ]
        key = (
            f"\nA rule covers the training rows where it {'holds' if is_dnf else 'fails'}. "
            f"Its precision is the share of them that are {card.classes[is_dnf]!r}."
        )
    rows = []
    for k, ((first, *rest), counts) in enumerate(zip(card._wrapped(_RULE_WIDTH), figures, strict=True)):
        rows.append([("OR" if is_dnf else "AND") if k else "IF", first, *counts])
        rows += [["", line, *[""] * len(counts)] for line in rest]
    return [
        heading,
        f"Predict {positive!r} if {'any rule' if is_dnf else 'every rule'} holds, and {negative!r} otherwise.",
        Grid(header, rows, labels=2),
        f"Complexity {card.complexity}: one for each rule, and one for each condition.{key}",
    ]


def is_questionnaire(card: "Card") -> bool:
    return bool(card.features) and all(name in card.cuts and card.cuts[name].scale for name in card.features)


def ordered_lines(card: "Scorecard") -> list[tuple[str, int]]:
    """Return the lines as they are shown: the most points first, but a questionnaire's steps by question."""
    lines = list(card.points.items())
    if is_questionnaire(card):
        return sorted(lines, key=lambda line: card.inputs.index(card.cuts[line[0]].column))
    return sorted(lines, key=lambda line: -abs(line[1]) if card.kind == "list" else -line[1])


def positive_outcome(card: "Card") -> str:
    return f"{card.outcome} = {card.classes[1]!r}" if card.outcome else repr(card.classes[1])


def _heading(title: str, card: "Card") -> str:
    return f"{title} for {positive_outcome(card)} (against {card.classes[0]!r})"


def _points(card: "Scorecard", rule: str) -> list[Section]:
    lines = [[name, f"{points:+d}"] for name, points in ordered_lines(card)]
    return [
        Grid(["Item", "Points"], lines, labels=1) if lines else "No items.",
        f"Total: each item's points times its value (yes is 1, no is 0), added up.\n{rule}",
    ]


def _risk_score(card: "Scorecard") -> list[Section]:
    # Enough digits that the printed formula is within 0.02 percentage points of the card's own risk.
    intercept = round(abs(card.intercept), max(0, math.ceil(math.log10(card.scale)) + 4))
    total = f"total {'-' if card.intercept < 0 else '+'} {intercept:.12g}"
    log_odds = f"({total})" if card.scale == 1 else f"{card.scale:.4g} * ({total})"
    formula = f"Risk = 1 / (1 + exp(-{log_odds}))"
    if is_questionnaire(card):
        return [*_answer_grids(card), f"Total: the points of the answers, added up.\n{formula}", *_risk_row(card)]
    return _points(card, formula)


def _answer_grids(card: "Scorecard") -> list[Section]:
    """Show the points of every answer to every question, in one grid for each scale."""
    grids: dict[tuple[Any, ...], dict[str, Any]] = {}
    for name, points in card.points.items():
        cut = card.cuts[name]
        questions = grids.setdefault(cut.scale, {})
        questions[cut.column] = questions.get(cut.column, 0) + points * np.array(cut.reached_by())
    skippable = any(cut.if_missing == "zero" for cut in card.cuts.values())
    return [
        *(
            Grid(["Question", *map(spelling, scale)], [[q, *map(str, row)] for q, row in questions.items()], labels=1)
            for scale, questions in grids.items()
        ),
        *["A skipped question earns 0."] * skippable,
    ]


def _risk_row(card: "Scorecard") -> list[Section]:
    """Show the risk at every total from 0 up, with those under 1% and over 99% pooled."""
    totals = np.arange(sum(card.points.values()) + 1)
    labels = ["<1%" if risk < 0.01 else ">99%" if risk > 0.99 else f"{risk:.1%}" for risk in card.risk(totals)]
    runs = [
        (label, [total for _, total in run]) for label, run in groupby(zip(labels, totals, strict=True), lambda x: x[0])
    ]
    if len(runs) > 14:
        return []
    spans = [str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for _, run in runs]
    return [Grid(["Total", *spans], [["Risk", *(label for label, _ in runs)]], labels=1)]


def _score(card: "Scorecard") -> list[Section]:
    return _points(card, f"Predict {card.classes[1]!r} if the total is above {0 - card.intercept:.10g}.")


def _checklist(card: "Scorecard") -> list[Section]:
    needed = 1 - card.intercept
    if needed > len(card.points):
        return [f"Always predict {card.classes[0]!r}."]
    rule = "any of these holds" if needed == 1 else f"at least {needed} of these {len(card.points)} hold"
    return [f"Predict {card.classes[1]!r} if {rule}:", Grid(["Item"], [[name] for name in card.points], labels=1)]


def _decision_list(card: "Scorecard") -> list[Section]:
    entries = ordered_lines(card)
    rows = [["else if" if k else "if", name, repr(card.classes[p > 0])] for k, (name, p) in enumerate(entries)]
    rows.append(["else" if entries else "always", "", repr(card.classes[card.intercept > 0])])
    return [Grid(["", "Item", "Predict"], rows, labels=3)]


_FORMS = {
    "risk": ("Risk score", _risk_score),
    "score": ("Scoring system", _score),
    "checklist": ("Checklist", _checklist),
    "any": ("Any-of rule", _checklist),
    "list": ("Decision list", _decision_list),
}


def _counts(card: "Scorecard") -> Grid:
    def span(low: str, high: str) -> str:
        return low if low == high else f"{low} to {high}"

    def outcome(band: Band) -> str:
        if card.kind == "risk":
            return span(f"{card.risk(band.low):.1%}", f"{card.risk(band.high):.1%}")
        return repr(card.classes[bool(band.high + card.intercept > 0)])

    rows = [
        [
            span(f"{band.low + 0:.6g}", f"{band.high + 0:.6g}"),
            outcome(band),
            f"{band.rows:,}",
            f"{band.positive_weight / band.weight:.1%}",
        ]
        for band in coarsen(card.bands, _MOST_PRINTED_TOTALS, -card.intercept)
    ]
    return Grid(["Total", "Risk" if card.kind == "risk" else "Predict", "Rows", "Observed"], rows)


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
