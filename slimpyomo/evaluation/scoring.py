"""Rows that a card has scored, set beside what happened to them."""

import warnings
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from slimpyomo.cards import layout
from slimpyomo.cards.card import Card
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.follow_up import require_follow_up
from slimpyomo.data.raw import RawColumn, category_key, spelling
from slimpyomo.errors import InputError, suggest
from slimpyomo.evaluation import printing
from slimpyomo.evaluation.calibration import calibration_groups
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.intervals import checked_level, wilson
from slimpyomo.evaluation.measures import measure
from slimpyomo.evaluation.predictions import score
from slimpyomo.evaluation.sample import Sample
from slimpyomo.evaluation.stability import Stability, stability_of
from slimpyomo.evaluation.stages import at_stage, at_usual_stage, stage_in_words

_MOST_TOTALS = 30


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(layout.Printable):
    """What `evaluate` and `cross_validate` return.

    Attributes
    ----------
    predictions : DataFrame
        A line for each row of X: `positive`, `weight`, `fold`, `total` and `margin`, which is
        ``scale * (total + intercept)``. Risk scores add `risk`, and subgroups add `group`.
        For a rule set, `total` counts the rules that hold, and `margin` is above 0 where it predicts positive.
        A decision total adds `flagged`. For survival and grades, `positive`, `risk` and `margin` are those of the
        horizon or grade chosen with `at`, and there is a column for each of the card's probabilities.
    cards : tuple of cards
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
    _table: Any = None  # the scored rows of X, which a report describes
    _refits: pd.DataFrame | None = None  # each fold's forecast for every row

    def metrics(self, level: float = 0.95) -> pd.DataFrame:
        """Return the `estimate` of each measure, and its interval from `low` to `high`.

        The measures are auc, gini, ks, error, sensitivity and specificity. Risk scores add brier, cal,
        observed_expected, calibration_intercept and slope.
        Survival and grades add concordance, and have no sensitivity or specificity. See `at`.
        """
        return measure(self.predictions, checked_level(level))

    def at(self, stage: Any) -> "Evaluation":
        """Return the evaluation of an event by this horizon, or of this grade or a higher one.

        Measures, plots and thresholds then speak of that. By default it is the last horizon that the rows were
        followed to, or the middle grade. At a horizon, rows are weighted to make up for those lost before it.
        """
        return replace(self, predictions=at_stage(self.predictions, self.cards[0], stage))

    def subgroups(self, level: float = 0.95) -> pd.DataFrame:
        """Return `metrics` for each subgroup, indexed by group and measure."""
        if "group" not in self.predictions:
            raise InputError("This evaluation has no subgroups. Pass groups= to evaluate or cross_validate.")
        by_group = {group: measure(rows, checked_level(level)) for group, rows in self._groups().items()}
        return pd.concat(by_group, names=["group"])

    def calibration_table(self, level: float = 0.95) -> pd.DataFrame:
        """Return each `total` with its `rows`, any predicted `risk`, and the `observed` rate from `low` to `high`.

        More than 30 totals are pooled into tenths, each from `total` to `last_total`. Totals from different folds
        cannot be compared, so cross-validation goes by `margin`, which is ``scale * (total + intercept)``.
        At a horizon, the observed rate is Kaplan-Meier's, or NaN if no row with that total was followed so long.
        """
        key = "margin" if len(self.cards) > 1 else "total"
        groups = calibration_groups(self.predictions, _MOST_TOTALS, key)
        low, high = wilson(groups["observed"], groups["effective_rows"], checked_level(level))
        table = groups.drop(columns=["share", "effective_rows"]).rename(columns={"first": key, "last": f"last_{key}"})
        return table.assign(low=low, high=high)

    def stability(self) -> Stability:
        """Return how often the folds chose each column and each line, and how far their risks differ for a row."""
        if self._refits is None:
            raise InputError("Stability compares several fits, and this evaluation has one. Use cross_validate.")
        rows = at_usual_stage(self.predictions, self.cards[0])
        risk = f"risk {stage_in_words(rows, self.cards[0])}".strip() if "risk" in rows else ""
        return stability_of(self.cards, self._refits, risk.replace("risk ", "risk of ") if "rank" in rows else risk)

    def __repr__(self) -> str:
        return f"<Evaluation: {printing.heading(self.predictions, self.cards[0], len(self.gaps))}>"

    def _groups(self) -> dict[Any, pd.DataFrame]:
        return dict(iter(self.predictions.groupby("group")))

    def _sections(self) -> list[layout.Section]:
        rows, card = self.predictions, self.cards[0]
        return [
            printing.heading(rows, card, len(self.gaps)),
            *printing.measure_grids(rows, card),
            *printing.notes(rows, self.cards, self.gaps),
            *([printing.subgroup_grid(self._groups(), card, self.grouped_by)] if "group" in rows else []),
        ]


def evaluate(model: Any, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None) -> Evaluation:
    """Score rows with a fitted card, for measures, the threshold table and plots.

    Parameters
    ----------
    model : card, result or fitted estimator
        The estimator may be inside a pipeline or a grid search.
    X, y
        The rows, and their labels as the card knows them. For a survival card, the event and then its time.
    sample_weight : array-like, optional
    groups : array-like or str, optional
        Each row's subgroup, or the name of the column of X that holds it.
    """
    sample = Sample.read(X, y, sample_weight, groups)
    card, predictions = card_of(model), score(model, sample)
    if isinstance(card, SurvivalCard):
        require_follow_up(card.horizons[0], predictions["time"][predictions["weight"] > 0].to_numpy())
    _warn_of_absent_categories(card, card._frame(unwrap(model, sample.X)[1]))
    return Evaluation(predictions, (card,), grouped_by=sample.grouped_by, _table=copy(sample.X))


def _warn_of_absent_categories(card: Card, frame: pd.DataFrame) -> None:
    """A typed-in line knows no training categories, so only the rows can show that it is misspelt."""
    for cut in card.cuts.values():
        if cut.reads_text and not (cut.known or cut.levels or cut.tests_a_code):
            column = RawColumn(cut.column, frame[cut.column])
            for value in (value for value in cut.values if category_key(value) not in column.keys):
                seen = dict.fromkeys(map(spelling, column.series[~column.missing].unique()))
                warnings.warn(f"No row has the category in {str(cut)!r}. {suggest(value, seen)}", stacklevel=3)
