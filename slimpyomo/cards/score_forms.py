"""What a printed score says, in the form of its kind."""

import math
from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np

from slimpyomo.cards.bands import Band, coarsen
from slimpyomo.cards.card import heading
from slimpyomo.cards.column_bands import bands_of
from slimpyomo.cards.layout import Grid, Section, percent_risk, percent_seen
from slimpyomo.cards.protocols import Points, Score
from slimpyomo.data.cuts import Cut
from slimpyomo.data.line_names import in_words
from slimpyomo.data.raw import spelling

_MOST_PRINTED_TOTALS, _MOST_STRATA_SIDE_BY_SIDE = 30, 8


def sections(card: Score) -> list[Section]:
    """Lay a card out as paragraphs and tables, in the form of its kind."""
    title, form = _FORMS[card.kind]
    counts = [_counts(card)] if card.bands and card.kind != "list" else []
    return [heading(title, card), *_with_credit(card, form(card)), *counts, *_decision(card), *_strata(card)]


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


def cuts_by_column(card: Points) -> dict[str, dict[str, Cut]]:
    """Return the lines of each raw column, the column with the most points at stake first."""
    columns: dict[str, dict[str, Cut]] = {}
    for name in filter(card.cuts.__contains__, card.points):
        columns.setdefault(card.cuts[name].column, {})[name] = card.cuts[name]
    return dict(sorted(columns.items(), key=lambda column: -sum(abs(card.points[name]) for name in column[1])))


def points_table(card: Points, use: str) -> list[Section]:
    if not card.cuts or _has_a_range(card):
        lines = [[in_words(name, card.cuts), f"{points:+d}"] for name, points in ordered_lines(card)]
        return [
            Grid(["Item", "Points"], lines, labels=1),
            f"Total: each item's points times its value (yes is 1, no is 0), added up.\n{use}",
        ]
    rows = [row for column, cuts in cuts_by_column(card).items() for row in _band_rows(card, column, cuts)]
    rows += [
        [name, "each unit" if name in card.numeric else "yes", f"{points:+d}", "", ""]
        for name, points in ordered_lines(card)
        if name not in card.cuts
    ]
    width = 3 if not any(row[3] for row in rows) else 4 if card.kind == "ordinal" else 5
    in_order = dict.fromkeys([*cuts_by_column(card), *card.inputs])
    needed = [column for column in in_order if column in card._needed_inputs]
    gaps = "any item" if len(needed) == len(card.inputs) else " or ".join(needed)
    return [
        Grid(["Item", "Value", "Points", "Rows", "Events"][:width], [row[:width] for row in rows], labels=2),
        "\n".join(
            [
                "Total: the points of the items, added up.",
                *[f"There is no total if {gaps} is missing."] * bool(needed),
                use,
            ]
        ),
    ]


def _band_rows(card: Points, column: str, cuts: Mapping[str, Cut]) -> list[list[str]]:
    """Counts are shown only if they were made for just these bands."""
    exact, counts = bands_of(list(cuts.values())), card.counts.get(column)
    if counts is not None and {band.label for band in exact} | {"missing"} != set(counts.bands):
        counts = None
    rows: list[list[str]] = []
    for band, shown in zip(exact, bands_of(list(cuts.values()), counts is not None and counts.is_whole), strict=True):
        points = sum(card.points[name] for name, is_met in zip(cuts, band.met, strict=True) if is_met)
        figures = ["", ""] if counts is None else [f"{count:,}" for count in counts.bands[band.label]]
        rows.append(["" if rows else column, shown.label, f"{points:+d}" if points else "0", *figures])
    return rows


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

    def widened(grid: Grid) -> Grid:
        after = grid.labels + 1
        credits = [f"{per_point * int(row[grid.labels]):+.1f}" if row[grid.labels] != "0" else "0" for row in grid.rows]
        header, *rows = (
            [*row[:after], cell, *row[after:]]
            for row, cell in zip((grid.header, *grid.rows), ("Credit", *credits), strict=True)
        )
        return Grid(header, rows, grid.labels)

    return [
        *(widened(part) if isinstance(part, Grid) and part.header[0] == "Item" else part for part in parts),
        f"Credit score = {at_zero:.2f} - {-per_point:.5g} * total\n"
        f"At {card.credit.base:g}, the odds of {card.classes[0]!r} are {card.credit.odds:g} to 1. "
        f"They double with every {card.credit.pdo:g} more.",
    ]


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
        if card.kind == "risk":
            return span(percent_risk(card.risk(band.low)), percent_risk(card.risk(band.high)))
        return repr(card.classes[bool(band.high > card.boundary)])

    def credit(band: Band) -> list[str]:
        if card.credit is None:
            return []
        at_zero, per_point = card.credit.of_total(card.scale, card.intercept)
        return [span(*(f"{at_zero + per_point * total:.1f}" for total in (band.low, band.high)))]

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
    return Grid(
        ["Total", *["Score"] * bool(card.credit), "Risk" if card.kind == "risk" else "Predict", "Rows", "Observed"],
        rows,
    )


def _decision(card: Score) -> list[Section]:
    if card.decision_total is None or card.kind != "risk":
        return []
    rule = f"Decision: flag a row if its total is {card.decision_total + 0:.10g} or more."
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
