"""Rows that a card has scored, set beside what happened to them."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards import layout
from slimpyomo.cards.card import Card, YesNoCard
from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.follow_up import require_follow_up
from slimpyomo.data.outcomes import positives_among, ranks_among
from slimpyomo.data.raw import RawColumn, category_key, spelling
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.measures import TITLES, measure
from slimpyomo.evaluation.sample import Sample
from slimpyomo.evaluation.stages import at_stage, at_usual_stage, stage_in_words, stages_of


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

    def metrics(self, level: float = 0.95) -> pd.DataFrame:
        """Return the `estimate` of each measure, and its interval from `low` to `high`.

        The measures are auc, error, sensitivity and specificity, and for risk scores cal, brier and slope.
        Survival and grades add concordance, and have no sensitivity or specificity. See `at`.
        """
        return measure(self.predictions, _checked(level))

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
        by_group = {group: measure(rows, _checked(level)) for group, rows in self._groups().items()}
        return pd.concat(by_group, names=["group"])

    def __repr__(self) -> str:
        return f"<Evaluation: {self._heading()}>"

    def _groups(self) -> dict[Any, pd.DataFrame]:
        return dict(iter(self.predictions.groupby("group")))

    def _heading(self) -> str:
        how = f"{len(self.cards)}-fold cross-validation" if self.gaps else "One card"
        rows = self.predictions
        if "rank" in rows:
            return f"{how} on {len(rows):,} rows, in {len(self.cards[0].classes)} grades"
        if "time" in rows:
            return f"{how} on {len(rows):,} rows, {rows['event'].sum():,} of them with the event"
        return f"{how} on {len(rows):,} rows, {rows['positive'].sum():,} of them labelled {self.cards[0].classes[1]!r}"

    def _lines(self, rows: pd.DataFrame) -> list[list[str]]:
        """Lay out the measures of some of the rows: first those that hold at every stage."""
        card, common = self.cards[0], ("concordance", "error")
        if not (stages := [at_stage(rows, card, stage) for stage in stages_of(rows, card)]):
            return [[TITLES[name], *figures] for name, figures in _figures(measure(rows)).items()]
        by_stage = {stage_in_words(staged, card): _figures(measure(staged)) for staged in stages}
        first = next(iter(by_stage.values()))
        return [[TITLES[name], *figures] for name, figures in first.items() if name in common] + [
            [f"{TITLES[name]}, {words}", *found[name]]
            for name in first
            for words, found in by_stage.items()
            if name not in common
        ]

    def _reading_note(self) -> list[str]:
        card, rows = self.cards[0], self.predictions
        if isinstance(card, SurvivalCard):
            late = [horizon for horizon in card.horizons if horizon not in stages_of(rows, card)]
            note = "At a horizon, rows are weighted to make up for those that were lost to follow-up before it."
            return [note + f" None was followed to {list_some(late)}." * bool(late)]
        if "rank" in rows:
            return ["The error rate is that of the most probable grade."]
        flagged = "the risks above 50%"
        if "flagged" in rows:
            flagged = "at each card's decision total"
            if len(self.cards) == 1 and isinstance(card, Scorecard):
                flagged = f"a total of {card.decision_total:.10g} or more"
        return [f"Error rate, sensitivity and specificity are for flagging {flagged}."] * ("risk" in rows)

    def _sections(self) -> list[layout.Section]:
        parts: list[layout.Section] = [
            self._heading(),
            layout.Grid(["Measure", "Estimate", "95% interval"], self._lines(self.predictions), labels=1),
            *self._reading_note(),
        ]
        if unproved := np.count_nonzero(self.gaps):
            parts.append(
                f"{unproved} of the {len(self.gaps)} fits ended unproved, with gaps up to {max(self.gaps):.1%}."
            )
        if "group" in self.predictions:
            lines = [
                ["" if k else f"{spelling(group)} ({len(rows):,} rows)", *line]
                for group, rows in self._groups().items()
                for k, line in enumerate(self._lines(rows))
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
    weight = 1.0 if sample.weight is None else sample.weight
    columns = _outcomes(card, sample) | {"weight": weight, "fold": 0, "total": total} | _forecasts(card, total)
    columns |= {} if sample.group is None else {"group": sample.group}
    return at_usual_stage(pd.DataFrame(columns, index=sample.index), card)


def _outcomes(card: Card, sample: Sample) -> dict[str, Any]:
    if isinstance(card, SurvivalCard) != (sample.time is not None):
        wanted = "two columns: the event, and then its time" if sample.time is None else "one label for each row"
        raise InputError(f"For this card, y needs {wanted}.")
    if isinstance(card, GradeCard):
        return {"rank": ranks_among(sample.y, card.classes)}
    positive = positives_among(sample.y, card.classes)
    return {"positive": positive} if sample.time is None else {"event": positive, "time": sample.time.to_numpy()}


def _forecasts(card: Card, total: Floats) -> dict[str, Any]:
    if not isinstance(card, YesNoCard):
        by_name = {name: values for name, values in card._outputs(total).items() if name != "prediction"}
        return by_name | ({"predicted_rank": card._likeliest(total)} if isinstance(card, GradeCard) else {})
    if not isinstance(card, Scorecard):
        return {"margin": total - card.boundary}
    risks = {"risk": card.risk(total)} if card.kind == "risk" else {}
    flags = {"flagged": card._flags(total)} if card._decides else {}
    return {"margin": card.scale * (total - card.boundary)} | risks | flags


def _checked(level: float) -> float:
    if not 0 < number(level, "level") < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return level


def _figures(metrics: pd.DataFrame) -> dict[str, list[str]]:
    return {
        name: ["undefined", ""] if math.isnan(estimate) else [f"{estimate:.3f}", f"{low:.3f} to {high:.3f}"]
        for name, estimate, low, high in metrics.itertuples()
    }
