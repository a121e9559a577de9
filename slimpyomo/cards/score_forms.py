"""What a printed score says, in the form of its kind."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from slimpyomo.cards.bands import Band, coarsen
from slimpyomo.cards.card import heading
from slimpyomo.cards.columns import Column
from slimpyomo.cards.layout import Grid, Section, percent_risk, percent_seen
from slimpyomo.cards.protocols import Points, Score
from slimpyomo.data.line_names import in_words
from slimpyomo.data.raw import spelling

_MOST_PRINTED_TOTALS, _MOST_STRATA_SIDE_BY_SIDE = 30, 8


def sections(card: Score) -> list[Section]:
    """Lay a card out as paragraphs and tables, in the form of its kind."""
    title, form = _FORMS[card.kind]
    counts = [_counts(card)] if card.bands and card.kind != "list" else []
    return [heading(title, card._outcome), *_with_credit(card, form(card)), *counts, *_decision(card), *_strata(card)]


def is_questionnaire(card: Points) -> bool:
    return bool(card.features) and all(name in card.cuts and card.cuts[name].scale for name in card.features)


def _has_a_range(card: Points) -> bool:
    """Only a card that was typed in has one, and it prints as it was given."""
    return card.kind != "list" and any(cut.is_range for cut in card.cuts.values())


def ordered_lines(card: Points) -> list[tuple[str, int]]:
    """Return the lines as they are shown: the most points first, but a questionnaire's steps by question."""
    lines = list(card.points.items())
    if _has_a_range(card):
        return lines
    if is_questionnaire(card):
        return sorted(lines, key=lambda line: card.inputs.index(card.cuts[line[0]].column))
    return sorted(lines, key=lambda line: -abs(line[1]) if card.kind == "list" else -line[1])


def columns_in_order(card: Points) -> list[Column]:
    """Return the columns as they are shown: those with bins first, by the points at stake, or as they were asked."""

    def place(column: Column) -> tuple[bool, int]:
        return not column.lines, -sum(abs(card.points[line]) for line in column.lines) or -column.per_unit

    return list(card._columns.values()) if is_questionnaire(card) else sorted(card._columns.values(), key=place)


def points_table(card: Points, use: str) -> list[Section]:
    if not card.cuts or _has_a_range(card):
        lines = [[in_words(name, card.cuts), f"{points:+d}"] for name, points in ordered_lines(card)]
        return [
            Grid(["Item", "Points"], lines, labels=1),
            f"Total: each item's points times its value (yes is 1, no is 0), added up.\n{use}",
        ]
    columns = columns_in_order(card)
    rows = [row for column in columns for row in _rows_of(column)]
    width = 3 if not any(row[3] for row in rows) else 5 if card._outcome.has_events else 4
    remarks, needed = ["Total: the points of the items, added up."], [one.name for one in columns if one.is_required]
    if needed:
        gaps = "any item" if len(needed) == len(columns) else " or ".join(needed)
        remarks.append(f"There is no total if {gaps} is missing.")
    header = ["Item", "Value", "Points", "Rows", "Events"]
    return [Grid(header[:width], [row[:width] for row in rows], labels=2, wraps=True), "\n".join([*remarks, use])]


def _rows_of(column: Column) -> list[list[str]]:
    rows: list[list[str]] = []
    for one in column.bins if column.lines else ():
        counts = [f"{one.rows:,}", f"{one.events:,}"] if column.is_counted else ["", ""]
        rows.append(["" if rows else column.name, one.label, signed(one.points), *counts])
    if column.per_unit:
        rows.append([column.name, "each unit" if column.is_number else "yes", signed(column.per_unit), "", ""])
    return rows


def signed(points: int) -> str:
    return f"{points:+d}" if points else "0"


def rounded_intercept(intercept: float, scale: float) -> str:
    """Keep enough digits that a printed formula is within 0.02 percentage points of the card's own risk."""
    return f"{round(intercept, max(0, math.ceil(math.log10(scale)) + 4)) + 0:.12g}"


def span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _risk_score(card: Score) -> list[Section]:
    intercept = rounded_intercept(abs(card.intercept), card.scale)
    total = f"(total {'-' if card.intercept < 0 else '+'} {intercept})" if float(intercept) else "total"
    formula = f"Risk = 1 / (1 + exp(-{total if card.scale == 1 else f'{card.scale:.4g} * {total}'}))"
    if not card.points:
        return [f"No items. Every row has a risk of {percent_risk(card.risk(0))}."]
    if is_questionnaire(card):
        return [*_answer_grids(card), f"Total: the points of the answers, added up.\n{formula}", *_risk_row(card)]
    return points_table(card, formula)


def _with_credit(card: Score, parts: list[Section]) -> list[Section]:
    """Put each item's credit beside its points, and say how the credit score follows."""
    if card.credit is None:
        return parts
    at_zero, per_point = card.credit.of_total(card.scale, card.intercept)
    formula = f"{at_zero} - total" if isinstance(at_zero, int) else f"{at_zero:.2f} - {-per_point:.5g} * total"

    def widened(grid: Grid) -> Grid:
        after = grid.labels + 1
        credits = [
            _credit(per_point * int(row[grid.labels]), "+") if int(row[grid.labels]) else "0" for row in grid.rows
        ]
        header, *rows = (
            [*row[:after], cell, *row[after:]]
            for row, cell in zip((grid.header, *grid.rows), ("Credit", *credits), strict=True)
        )
        return grid._replace(header=header, rows=rows)

    return [
        *(widened(part) if isinstance(part, Grid) and part.header[0] == "Item" else part for part in parts),
        f"Credit score = {formula}\n"
        f"At {card.credit.base:g}, the odds of {card.classes[0]!r} are {card.credit.odds:g} to 1. "
        f"They double with every {card.credit.pdo:g} more.",
    ]


def _credit(points: float, sign: str = "") -> str:
    return f"{points:{sign}d}" if isinstance(points, int) else f"{points:{sign}.1f}"


def _answer_grids(card: Score) -> list[Section]:
    """Show the points of every answer to every question, in one grid for each scale."""
    grids: dict[tuple[Any, ...], dict[str, Any]] = {}
    for name, points in card.points.items():
        cut = card.cuts[name]
        questions = grids.setdefault(cut.scale, {})
        questions[cut.column] = questions.get(cut.column, 0) + points * np.array(cut.reached_by())
    parts: list[Section] = [
        Grid(["Question", *map(spelling, scale)], [[q, *map(str, row)] for q, row in questions.items()], labels=1)
        for scale, questions in grids.items()
    ]
    if any(cut.if_missing == "zero" for cut in card.cuts.values()):
        parts.append("A skipped question earns 0.")
    return parts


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
    if not card.points:
        return [f"No items. Always predict {card.classes[card.intercept > 0]!r}."]
    edge = card.boundary if card.numeric or card.decision_total is None else math.floor(card.boundary)
    return points_table(card, f"Predict {card.classes[1]!r} if the total is above {edge + 0:.10g}.")


def _checklist(card: Score) -> list[Section]:
    needed = math.floor(card.boundary) + 1
    if needed > len(card.points):
        return [f"Always predict {card.classes[0]!r}."]
    enough = "any of these holds" if needed == 1 else f"at least {needed} of these {len(card.points)} hold"
    return [
        f"Predict {card.classes[1]!r} if {enough}:",
        Grid(["Item"], [[in_words(name, card.cuts)] for name in card.points], labels=1),
    ]


def _decision_list(card: Score) -> list[Section]:
    entries = ordered_lines(card)
    if math.floor(card.boundary) != math.floor(-card.intercept):  # the first entry that holds no longer decides
        return _score(card)
    rows = [
        ["else if" if k else "if", in_words(name, card.cuts), repr(card.classes[p > 0])]
        for k, (name, p) in enumerate(entries)
    ]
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
    def outcome(band: Band) -> str:
        if card._gives_risks:
            return span(percent_risk(card.risk(band.low)), percent_risk(card.risk(band.high)))
        return repr(card.classes[bool(band.high > card.boundary)])

    def credit(band: Band) -> list[str]:
        if card.credit is None:
            return []
        at_zero, per_point = card.credit.of_total(card.scale, card.intercept)
        totals = (int(total) if total.is_integer() else total for total in map(float, (band.low, band.high)))
        return [span(*(_credit(at_zero + per_point * total) for total in totals))]

    rows = [
        [
            span(f"{band.low + 0:.6g}", f"{band.high + 0:.6g}"),
            *credit(band),
            outcome(band),
            f"{band.rows:,}",
            percent_seen(band.positive_weight / band.weight),
        ]
        for band in coarsen(card.bands, _MOST_PRINTED_TOTALS, card._edges)
    ]
    header = ["Total", "Score"] if card.credit else ["Total"]
    return Grid([*header, "Risk" if card._gives_risks else "Predict", "Rows", "Observed"], rows)


def _decision(card: Score) -> list[Section]:
    if card.decision_total is None or not card._gives_risks:
        return []
    rule = f"Decision: flag a row if its total is {card.decision_total + 0:.10g} or more."
    if card.cutoff is not None:
        rule = f"Decision: approve at a score of {card.cutoff:.6g} or more."
        rule += f" So flag, and refuse, a total of {card.decision_total + 0:.10g} or more."
    weights = np.array([(band.positive_weight, band.weight - band.positive_weight) for band in card.bands])
    is_straddled = any(band.low < card._edges[-1] < band.high for band in card.bands)
    if not card.bands or is_straddled or not weights.sum(axis=0).all():
        return [rule]
    caught, alarms = np.array([band.low > card._edges[-1] for band in card.bands]) @ weights / weights.sum(axis=0)
    return [f"{rule}\nOn the training rows, its sensitivity is {caught:.1%}, and its specificity {1 - alarms:.1%}."]


def _strata(card: Score) -> list[Section]:
    """Show each stratum's intercept, and if there are few, its risk at each total."""
    if not card.strata:
        return []
    names, intercepts = list(map(spelling, card.strata)), list(card.strata.values())
    shown = [rounded_intercept(intercept, card.scale) for intercept in intercepts]
    note = "The risks above are for all strata together. Within one, put its own intercept in the formula."
    if len(names) > _MOST_STRATA_SIDE_BY_SIDE or not 0 < len(card.bands) <= _MOST_PRINTED_TOTALS:
        return [note, Grid(["Stratum", "Intercept"], list(zip(names, shown, strict=True)), labels=1)]
    risks = [
        [f"Risk at {band.low + 0:.6g}", *map(percent_risk, card.risk(band.low - card.intercept + np.array(intercepts)))]
        for band in card.bands
    ]
    return [note, Grid(["Stratum", *names], [["Intercept", *shown], *risks], labels=1)]
