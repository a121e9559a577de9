"""Rows that a card has scored, set beside what happened to them."""

import warnings
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from slimpyomo.cards import layout
from slimpyomo.cards.card import Card
from slimpyomo.data.columns import as_frame
from slimpyomo.data.raw import RawColumn, categories, category_key, spelling
from slimpyomo.errors import InputError, suggest
from slimpyomo.evaluation import printing
from slimpyomo.evaluation.calibration import calibration_groups
from slimpyomo.evaluation.challengers import Challenger, named, read_challenger
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.intervals import checked_level, wilson
from slimpyomo.evaluation.measures import measure
from slimpyomo.evaluation.predictions import score
from slimpyomo.evaluation.sample import Sample, group_column
from slimpyomo.evaluation.stability import Stability, stability_of
from slimpyomo.outcomes.base import Outcome
from slimpyomo.warning_classes import CategoryWarning

_MOST_TOTALS, _MOST_SUBGROUPS = 30, 500


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(layout.Printable):
    """What `evaluate` and `cross_validate` return.

    Attributes
    ----------
    predictions : DataFrame
        A line for each row of X: `positive`, `weight`, `fold`, `total` and `margin`, which is
        ``scale * (total + intercept)``. Risk scores add `risk`, subgroups add `group`, and groups `together`.
        For a rule set, `total` counts the rules that hold, and `margin` is above 0 where it predicts positive.
        A decision total adds `flagged`. For survival and grades, `positive`, `risk` and `margin` are those of the
        horizon or grade chosen with `at`, and there is a column for each of the card's probabilities.
    cards : tuple of cards
        The card that scored each fold. `evaluate` has one.
    gaps : tuple of float
        In cross-validation, the gap of each fold's fit: 0 if its loss was proved least.
    grouped_by : str or None
        The name of the column that holds the subgroups.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> held_out = ev.cross_validate(sp.RiskScoreClassifier(2), X, y > 140, cv=3)
    >>> len(held_out.cards), held_out.predictions.columns.tolist()
    (3, ['positive', 'weight', 'fold', 'total', 'margin', 'risk'])
    >>> held_out.metrics().loc["auc"].round(2).to_dict()
    {'estimate': 0.78, 'low': 0.73, 'high': 0.82}
    """

    predictions: pd.DataFrame
    cards: tuple[Card, ...]
    gaps: tuple[float, ...] = ()
    grouped_by: str | None = None
    _table: Any = None  # the scored rows of X, which a report describes
    _refits: pd.DataFrame | None = None  # each fold's forecast for every row
    _prints_groups: bool = True
    _challengers: tuple[tuple[str, Challenger], ...] = ()  # with their names

    def metrics(self, level: float = 0.95) -> pd.DataFrame:
        """Measure the card on these rows.

        The measures are auc, gini, ks, error, sensitivity and specificity. Risk scores add brier, cal,
        observed_expected, calibration_intercept and slope.
        Survival and grades add concordance, and have no sensitivity or specificity. See `at`.

        Parameters
        ----------
        level : float
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            By measure, its `estimate`, and its interval from `low` to `high`.
        """
        return measure(self.predictions, self._outcome, checked_level(level))

    def at(self, stage: Any) -> "Evaluation":
        """Turn to the event by another horizon, or to another grade and those above it.

        Measures, plots and thresholds then speak of that. At a horizon, rows are weighted to make up for those lost
        before it.

        Parameters
        ----------
        stage : float or label
            One of the card's horizons or grades. An evaluation begins at the last horizon that its rows were
            followed to, or at the middle grade.

        Returns
        -------
        Evaluation
            A new one, of the same rows.
        """
        return replace(self, predictions=self._outcome.at(self.predictions, stage))

    def subgroups(self, by: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Measure the card within each subgroup of the rows.

        Parameters
        ----------
        by : str or array-like, optional
            A column of X, or one value for each scored row. By default, those that the evaluation was given.
        level : float
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            As from `metrics`, indexed by group and measure.
        """
        if isinstance(by, float):
            raise InputError(f"subgroups takes the subgroups first. For the coverage, write level={by}.")
        groups, level = _by_group(self._grouped(by)), checked_level(level)
        return pd.concat(
            {group: measure(rows, self._outcome, level) for group, rows in groups.items()}, names=["group"]
        )

    def against(self, challengers: Any) -> "Evaluation":
        """Set other models beside the card, in the printout, the plots and the report.

        Parameters
        ----------
        challengers : challenger or mapping
            One, or several by name, each as in `compare`. A cross-validation takes no fitted model, which may have
            seen its rows: give that model's held-out risks.

        Returns
        -------
        Evaluation
            A new one, of the same rows.
        """
        table = self.predictions[[]] if self._table is None else self._table
        added = {
            name: read_challenger(given, table, self.predictions, self.cards[0], may_be_fitted=not self.gaps)
            for name, given in named(challengers).items()
        }
        return replace(self, _challengers=tuple((dict(self._challengers) | added).items()))

    def _grouped(self, by: Any) -> pd.DataFrame:
        if by is None and "group" not in self.predictions:
            raise InputError("This evaluation has no subgroups. Name a column, as in subgroups('sex').")
        table = self.predictions[[]] if self._table is None else as_frame(self._table)
        return self.predictions if by is None else self.predictions.assign(group=categories(group_column(by, table)))

    def calibration_table(self, level: float = 0.95) -> pd.DataFrame:
        """Set the observed rate beside the predicted risk at each total.

        More than 30 totals are pooled into tenths, each from `total` to `last_total`. Totals from different folds
        cannot be compared, so cross-validation goes by `margin`, which is ``scale * (total + intercept)``.
        At a horizon, the observed rate is Kaplan-Meier's, or NaN if no row with that total was followed so long.

        Parameters
        ----------
        level : float
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            Each `total` with its `rows`, any predicted `risk`, and the `observed` rate from `low` to `high`.
        """
        key = "margin" if len(self.cards) > 1 else "total"
        groups = calibration_groups(self.predictions, _MOST_TOTALS, key)
        low, high = wilson(groups["observed"], groups["effective_rows"], checked_level(level))
        table = groups.drop(columns=["share", "effective_rows"]).rename(columns={"first": key, "last": f"last_{key}"})
        return table.assign(low=low, high=high)

    def stability(self) -> Stability:
        """Compare the cards of the folds.

        Returns
        -------
        Stability
            How often they have each column and each line, and how far their risks differ for a row.
        """
        if self._refits is None:
            raise InputError("Stability compares several fits, and this evaluation has one. Use cross_validate.")
        stage = self._outcome.stage_in_words(self._outcome.at(self.predictions))
        risk = "" if "risk" not in self.predictions else f"risk ({stage})" if stage else "risk"
        return stability_of(self.cards, self._refits, risk)

    def __repr__(self) -> str:
        return f"<Evaluation: {printing.heading(self.predictions, self._outcome, len(self.gaps))}>"

    @property
    def _outcome(self) -> Outcome:
        return self.cards[0]._outcome

    @property
    def _stage(self) -> str:
        return self._outcome.stage_in_words(self.predictions)

    def _sections(self) -> list[layout.Section]:
        rows, outcome = self.predictions, self._outcome
        parts: list[layout.Section] = [
            printing.heading(rows, outcome, len(self.gaps)),
            *printing.measure_grids(rows, outcome),
            *printing.notes(rows, self.cards, self.gaps),
        ]
        for name, challenger in self._challengers:
            parts += [
                printing.challenger_grid(name, *challenger.measured(rows, outcome), self._stage),
                *challenger.notes(name),
            ]
        if "group" in rows and self._prints_groups:
            parts.append(printing.subgroup_grid(_by_group(rows), outcome, self.grouped_by))
        return parts


def _by_group(rows: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    _check_subgroups(rows)
    return dict(iter(rows.groupby("group")))


def _check_subgroups(rows: pd.DataFrame) -> None:
    if "group" in rows and (count := rows["group"].nunique()) > _MOST_SUBGROUPS:
        raise InputError(
            f"groups has {count:,} values, and the limit is {_MOST_SUBGROUPS}. Pool them, as pandas.cut does."
        )


def evaluate(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, together: Any = None
) -> Evaluation:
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
    together : array-like or str, optional
        Likewise what rows belong together, such as one patient's visits. The intervals then allow for that.

    Returns
    -------
    Evaluation
        It holds each row's prediction.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskScoreClassifier(3).fit(X[:300], y[:300] > 140)
    >>> ev.evaluate(score, X[300:], y[300:] > 140).metrics().loc["auc"].round(2).to_dict()
    {'estimate': 0.79, 'low': 0.71, 'high': 0.85}
    """
    sample = Sample.read(X, y, sample_weight, groups, together)
    card, predictions = card_of(model), score(model, sample)
    _check_subgroups(predictions)
    for horizon in card._outcome.horizons[:1]:
        card._outcome.at(predictions, horizon)  # which refuses rows that were not followed so long
    _warn_of_absent_categories(card, card._frame(unwrap(model, sample.X)[1]))
    return Evaluation(predictions, (card,), grouped_by=sample.grouped_by, _table=copy(sample.X))


def _warn_of_absent_categories(card: Card, frame: pd.DataFrame) -> None:
    """A typed-in line knows no training categories, so only the rows can show that it is misspelt."""
    for cut in card.cuts.values():
        if cut.reads_text and not (cut.known or cut.levels or cut.tests_a_code):
            column = RawColumn(cut.column, frame[cut.column])
            for value in (value for value in cut.values if category_key(value) not in column.keys):
                seen = dict.fromkeys(map(spelling, column.series[~column.missing].unique()))
                warnings.warn(
                    f"No row has the category in {str(cut)!r}. {suggest(value, seen)}", CategoryWarning, stacklevel=3
                )
