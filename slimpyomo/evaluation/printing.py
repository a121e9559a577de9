"""Scored rows as paragraphs and tables. The rows are as in `Evaluation.predictions`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from slimpyomo.cards.card import Card
from slimpyomo.cards.layout import Grid
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.raw import spelling
from slimpyomo.estimators.recipe import NARROW_GAP
from slimpyomo.evaluation.intervals import Statistic
from slimpyomo.evaluation.measures import TITLES, measure
from slimpyomo.outcomes.base import Outcome

_AT_EVERY_STAGE = ("concordance", "error")
_NOT_BY_SUBGROUP = ("gini", "ks", "calibration_intercept")
_AGAINST_A_CHALLENGER = ("concordance", "auc", "gini", "ks", "brier", "observed_expected", "slope")
_MOST_SIDE_BY_SIDE = 3


def heading(rows: pd.DataFrame, outcome: Outcome, folds: int) -> str:
    how = f"{folds}-fold cross-validation" if folds else "One card"
    return f"{how} on {len(rows):,} rows, {outcome.count_in_words(rows)}"


def measure_grids(rows: pd.DataFrame, outcome: Outcome) -> list[Grid]:
    """Lay out the measures. Those that depend on a horizon or a grade get a column for each."""
    header, stages = ["Measure", "Estimate", "95% interval"], outcome.stages_in(rows)
    if not stages:
        return [Grid(header, _lines(measure(rows, outcome)), labels=1)]
    staged = {outcome.stage_in_words(one): one for one in (outcome.at(rows, stage) for stage in stages)}
    tables = {words[0].upper() + words[1:]: measure(one, outcome) for words, one in staged.items()}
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


def challenger_grid(name: str, ours: Mapping[str, Statistic], theirs: Mapping[str, Statistic], stage: str) -> Grid:
    """Rates of flagging are left out, since the two need not flag at the same risk."""
    lines = [
        [
            f"{title}, {stage}" if stage and key not in _AT_EVERY_STAGE else title,
            *(_figures(one[key].value, 0, 0)[0] for one in (ours, theirs)),
            *_figures(*ours[key].less(theirs[key]).estimate(0.95)),
        ]
        for key, title in TITLES.items()
        if key in ours and key in _AGAINST_A_CHALLENGER
    ]
    return Grid(["Measure", "Card", name, "Difference", "95% interval"], lines, labels=1)


def subgroup_grid(groups: Mapping[object, pd.DataFrame], outcome: Outcome, name: str | None) -> Grid:
    lines = []
    for group, rows in groups.items():
        table = measure(rows, outcome).drop(list(_NOT_BY_SUBGROUP), errors="ignore")
        for k, line in enumerate(_lines(table, outcome.stage_in_words(rows))):
            lines.append(["" if k else f"{spelling(group)} ({len(rows):,} rows)", *line])
    return Grid([name or "Subgroup", "Measure", "Estimate", "95% interval"], lines, labels=2)


def notes(rows: pd.DataFrame, cards: Sequence[Card], gaps: Sequence[float]) -> list[str]:
    found = cards[0]._outcome.notes_on(rows)
    if isinstance(card := cards[0], Scorecard) and card._gives_risks:
        flagged = "the risks above 50%"
        if "flagged" in rows:
            is_one = len(cards) == 1
            flagged = f"a total of {card.decision_total:.10g} or more" if is_one else "at each fold's own total"
            if card.cutoff is not None and is_one:
                flagged = f"a score under {card.cutoff:.6g}"
        found.append(f"Error rate, sensitivity and specificity are for flagging {flagged}.")
    if "together" in rows:
        found.append(f"The intervals allow for rows that belong together, in {rows['together'].nunique():,} groups.")
    if max(gaps, default=0) > NARROW_GAP:
        found.append(
            f"{np.count_nonzero(gaps)} of the {len(gaps)} fits ended unproved, with gaps up to {max(gaps):.1%}. "
            "Their cards may differ from proved ones, which biases these figures. Give the folds more time."
        )
    return found


def _lines(table: pd.DataFrame, stage: str = "") -> list[list[str]]:
    return [
        [f"{title}, {stage}" if stage and name not in _AT_EVERY_STAGE else title, *_figures(*table.loc[name])]
        for name, title in TITLES.items()
        if name in table.index
    ]


def _figures(estimate: float, low: float, high: float) -> list[str]:
    return ["undefined", ""] if math.isnan(estimate) else [f"{estimate:z.3f}", f"{low:z.3f} to {high:z.3f}"]
