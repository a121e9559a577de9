"""Scored rows as paragraphs and tables. The rows are as in `Evaluation.predictions`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from slimpyomo.cards.card import Card
from slimpyomo.cards.layout import Grid, Section
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.raw import spelling
from slimpyomo.errors import list_some
from slimpyomo.evaluation.measures import TITLES, measure
from slimpyomo.evaluation.stages import at_stage, stage_in_words, stages_of

_AT_EVERY_STAGE = ("concordance", "error")
_NOT_BY_SUBGROUP = ("gini", "ks", "calibration_intercept")
_MOST_SIDE_BY_SIDE = 3


def heading(rows: pd.DataFrame, card: Card, folds: int) -> str:
    how = f"{folds}-fold cross-validation" if folds else "One card"
    if "rank" in rows:
        return f"{how} on {len(rows):,} rows, in {len(card.classes)} grades"
    if "time" in rows:
        return f"{how} on {len(rows):,} rows, {rows['event'].sum():,} of them with the event"
    return f"{how} on {len(rows):,} rows, {rows['positive'].sum():,} of them labelled {card.classes[1]!r}"


def measure_grids(rows: pd.DataFrame, card: Card) -> list[Grid]:
    """Lay out the measures. Those that depend on a horizon or a grade get a column for each."""
    header, stages = ["Measure", "Estimate", "95% interval"], stages_of(rows, card)
    if not stages:
        return [Grid(header, _lines(measure(rows)), labels=1)]
    staged = (at_stage(rows, card, stage) for stage in stages)
    tables = {words[0].upper() + words[1:]: measure(one) for one in staged if (words := stage_in_words(one, card))}
    common = next(iter(tables.values())).filter(_AT_EVERY_STAGE, axis=0)
    by_stage = {words: table.drop(common.index) for words, table in tables.items()}
    return [Grid(header, _lines(common), labels=1), *side_by_side(by_stage)]


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> list[Grid]:
    """Lay out tables of measures in a column each, with their intervals in brackets."""
    cells = {
        name: {title: f"{value} ({interval})" if interval else value for title, value, interval in _lines(table)}
        for name, table in tables.items()
    }
    titles, names = [title for title in TITLES.values() if any(title in cells[name] for name in cells)], list(cells)
    chunks = [names[k : k + _MOST_SIDE_BY_SIDE] for k in range(0, len(names), _MOST_SIDE_BY_SIDE)]
    return [
        Grid(["Measure", *chunk], [[title, *(cells[name].get(title, "") for name in chunk)] for title in titles], 1)
        for chunk in chunks
    ]


def subgroup_grid(groups: Mapping[object, pd.DataFrame], card: Card, name: str | None) -> Grid:
    lines = []
    for group, rows in groups.items():
        table = measure(rows).drop(list(_NOT_BY_SUBGROUP), errors="ignore")
        for k, line in enumerate(_lines(table, stage_in_words(rows, card))):
            lines.append(["" if k else f"{spelling(group)} ({len(rows):,} rows)", *line])
    return Grid([name or "Subgroup", "Measure", "Estimate", "95% interval"], lines, labels=2)


def notes(rows: pd.DataFrame, cards: Sequence[Card], gaps: Sequence[float]) -> list[Section]:
    unproved = (
        f"{np.count_nonzero(gaps)} of the {len(gaps)} fits ended unproved, with gaps up to {max(gaps, default=0):.1%}. "
        "Their cards may differ from proved ones, which biases these figures. Give the folds more time."
    )
    return [*_reading_note(rows, cards), *[unproved] * any(gaps)]


def _reading_note(rows: pd.DataFrame, cards: Sequence[Card]) -> list[str]:
    if isinstance(card := cards[0], SurvivalCard):
        late = [horizon for horizon in card.horizons if horizon not in stages_of(rows, card)]
        note = "At a horizon, rows are weighted to make up for those that were lost to follow-up before it."
        return [note + f" None was followed to {list_some(late)}." * bool(late)]
    if "rank" in rows:
        return ["The error rate is that of the most probable grade."]
    flagged = "the risks above 50%"
    if "flagged" in rows:
        flagged = "at each fold's own total"
        if len(cards) == 1 and isinstance(card, Scorecard):
            flagged = f"a total of {card.decision_total:.10g} or more"
    return [f"Error rate, sensitivity and specificity are for flagging {flagged}."] * ("risk" in rows)


def _lines(table: pd.DataFrame, stage: str = "") -> list[list[str]]:
    return [
        [TITLES[name] + f", {stage}" * bool(stage and name not in _AT_EVERY_STAGE), *_figures(*table.loc[name])]
        for name in TITLES
        if name in table.index
    ]


def _figures(estimate: float, low: float, high: float) -> list[str]:
    return ["undefined", ""] if math.isnan(estimate) else [f"{estimate:z.3f}", f"{low:z.3f} to {high:z.3f}"]
