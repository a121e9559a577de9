"""Rows that a card has scored, set beside what happened to them."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards import layout
from slimpyomo.cards.card import Card
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import number
from slimpyomo.data.raw import RawColumn, category_key, spelling
from slimpyomo.errors import InputError, suggest
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.measures import TITLES, measure
from slimpyomo.evaluation.sample import Sample


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(layout.Printable):
    """What `evaluate` and `cross_validate` return.

    Attributes
    ----------
    predictions : DataFrame
        A line for each row of X: `positive`, `weight`, `fold`, `total` and `margin`, which is
        ``scale * (total + intercept)``. Risk scores add `risk`, and subgroups add `group`.
        For a rule set, `total` counts the rules that hold, and `margin` is above 0 where it predicts positive.
    cards : tuple of Scorecard or RuleSet
        The card that scored each fold. `evaluate` has one.
    gaps : tuple of float
        In cross-validation, the gap of each fold's fit: 0 if its loss was proved least.
    grouped_by : str or None
        The name of the column that holds the subgroups.
    """

    predictions: pd.DataFrame
    cards: tuple[Card, ...]
    gaps: tuple[float, ...] = ()
    grouped_by: str | None = None

    def metrics(self, level: float = 0.95) -> pd.DataFrame:
        """Return the `estimate` of each measure, and its interval from `low` to `high`.

        The measures are auc, error, sensitivity and specificity, and for risk scores cal, brier and slope.
        """
        return measure(self.predictions, _checked(level))

    def subgroups(self, level: float = 0.95) -> pd.DataFrame:
        """Return `metrics` for each subgroup, indexed by group and measure."""
        if "group" not in self.predictions:
            raise InputError("This evaluation has no subgroups. Pass groups= to evaluate or cross_validate.")
        by_group = {group: measure(rows, _checked(level)) for group, rows in self._groups().items()}
        return pd.concat(by_group, names=["group"])

    def __repr__(self) -> str:
        return f"<Evaluation: {self._heading()}>"

    def _groups(self) -> dict[Any, pd.DataFrame]:
        return dict(iter(self.predictions.groupby("group")))

    def _heading(self) -> str:
        how = f"{len(self.cards)}-fold cross-validation" if self.gaps else "One card"
        rows = self.predictions
        return f"{how} on {len(rows):,} rows, {rows['positive'].sum():,} of them labelled {self.cards[0].classes[1]!r}"

    def _sections(self) -> list[layout.Section]:
        overall = [[TITLES[name], *figures] for name, figures in _figures(self.metrics()).items()]
        parts: list[layout.Section] = [
            self._heading(),
            layout.Grid(["Measure", "Estimate", "95% interval"], overall, labels=1),
        ]
        if "risk" in self.predictions:
            parts.append("Error rate, sensitivity and specificity are for flagging the risks above 50%.")
        if unproved := np.count_nonzero(self.gaps):
            parts.append(
                f"{unproved} of the {len(self.gaps)} fits ended unproved, with gaps up to {max(self.gaps):.1%}."
            )
        if "group" in self.predictions:
            lines = [
                ["" if k else f"{spelling(group)} ({len(rows):,} rows)", TITLES[name], *figures]
                for group, rows in self._groups().items()
                for k, (name, figures) in enumerate(_figures(measure(rows)).items())
            ]
            parts.append(
                layout.Grid([self.grouped_by or "Subgroup", "Measure", "Estimate", "95% interval"], lines, labels=2)
            )
        return parts


def evaluate(model: Any, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Evaluation:
    """Score rows with a fitted card, for measures, the threshold table and plots.

    Parameters
    ----------
    model : card, result or fitted estimator
        The estimator may be inside a pipeline or a grid search.
    X, y
        The rows, and their labels as the card knows them.
    sample_weight : array-like, optional
    groups : array-like or str, optional
        Each row's subgroup, or the name of the column of X that holds it.
    """
    sample = Sample.read(X, y, sample_weight, groups)
    card, predictions = card_of(model), score(model, sample)
    _warn_of_absent_categories(card, card._frame(unwrap(model, sample.X)[1]))
    return Evaluation(predictions, (card,), grouped_by=sample.grouped_by)


def _warn_of_absent_categories(card: Card, frame: pd.DataFrame) -> None:
    """A typed-in line knows no training categories, so only the rows can show that it is misspelt."""
    for cut in card.cuts.values():
        if isinstance(cut.value, str) and not (cut.known or cut.scale):
            column = RawColumn(cut.column, frame[cut.column])
            if category_key(cut.value) not in column.keys:
                seen = dict.fromkeys(map(spelling, column.series[~column.missing].unique()))
                warnings.warn(f"No row has the category in {str(cut)!r}. {suggest(cut.value, seen)}", stacklevel=3)


def score(model: Any, sample: Sample, card: Card | None = None) -> pd.DataFrame:
    """Return the predictions of a model, or of another card in the place of its own."""
    card = card or card_of(model)
    total = card.total(unwrap(model, sample.X)[1])
    columns = {
        "positive": sample.positives(card.classes),
        "weight": 1.0 if sample.weight is None else sample.weight,
        "fold": 0,
        "total": total,
        "margin": (card.scale if isinstance(card, Scorecard) else 1) * (total - card.boundary),
        "risk": card.risk(total) if isinstance(card, Scorecard) and card.kind == "risk" else None,
        "group": sample.group,
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None}, index=sample.index)


def _checked(level: float) -> float:
    if not 0 < number(level, "level") < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return level


def _figures(metrics: pd.DataFrame) -> dict[str, list[str]]:
    return {
        name: ["undefined", ""] if math.isnan(estimate) else [f"{estimate:.3f}", f"{low:.3f} to {high:.3f}"]
        for name, estimate, low, high in metrics.itertuples()
    }
