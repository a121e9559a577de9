"""What a printed score says, in the form of its kind."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from slimpyomo.cards.bands import Band, coarsen
from slimpyomo.cards.card import heading
from slimpyomo.cards.layout import Grid, Section
from slimpyomo.cards.score import Score
from slimpyomo.data.raw import spelling

_MOST_PRINTED_TOTALS = 30


def sections(card: Score) -> list[Section]:
    """Lay a card out as paragraphs and tables, in the form of its kind."""
    title, form = _FORMS[card.kind]
    counts = [_counts(card)] if card.bands and card.kind != "list" else []
    return [heading(title, card), *form(card), *counts]


def is_questionnaire(card: Score) -> bool:
    return bool(card.features) and all(name in card.cuts and card.cuts[name].scale for name in card.features)


def ordered_lines(card: Score) -> list[tuple[str, int]]:
    """Return the lines as they are shown: the most points first, but a questionnaire's steps by question."""
    lines = list(card.points.items())
    if is_questionnaire(card):
        return sorted(lines, key=lambda line: card.inputs.index(card.cuts[line[0]].column))
    return sorted(lines, key=lambda line: -abs(line[1]) if card.kind == "list" else -line[1])


def _points(card: Score, use: str) -> list[Section]:
    lines = [[name, f"{points:+d}"] for name, points in ordered_lines(card)]
    return [
        Grid(["Item", "Points"], lines, labels=1) if lines else "No items.",
        f"Total: each item's points times its value (yes is 1, no is 0), added up.\n{use}",
    ]


def _risk_score(card: Score) -> list[Section]:
    # Enough digits that the printed formula is within 0.02 percentage points of the card's own risk.
    intercept = round(abs(card.intercept), max(0, math.ceil(math.log10(card.scale)) + 4))
    total = f"total {'-' if card.intercept < 0 else '+'} {intercept:.12g}"
    log_odds = f"({total})" if card.scale == 1 else f"{card.scale:.4g} * ({total})"
    formula = f"Risk = 1 / (1 + exp(-{log_odds}))"
    if is_questionnaire(card):
        return [*_answer_grids(card), f"Total: the points of the answers, added up.\n{formula}", *_risk_row(card)]
    return _points(card, formula)


def _answer_grids(card: Score) -> list[Section]:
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


def _risk_row(card: Score) -> list[Section]:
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


def _score(card: Score) -> list[Section]:
    return _points(card, f"Predict {card.classes[1]!r} if the total is above {0 - card.intercept:.10g}.")


def _checklist(card: Score) -> list[Section]:
    needed = 1 - card.intercept
    if needed > len(card.points):
        return [f"Always predict {card.classes[0]!r}."]
    enough = "any of these holds" if needed == 1 else f"at least {needed} of these {len(card.points)} hold"
    return [f"Predict {card.classes[1]!r} if {enough}:", Grid(["Item"], [[name] for name in card.points], labels=1)]


def _decision_list(card: Score) -> list[Section]:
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


def _counts(card: Score) -> Grid:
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
