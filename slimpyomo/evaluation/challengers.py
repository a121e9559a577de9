"""Whatever a card is set against: another card, a fitted classifier, or a risk or a score for each row."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from slimpyomo.cards.card import Card
from slimpyomo.data.columns import Floats, as_frame, one_per_row
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.evaluation.fitted import card_of, holds_a_card, unwrap
from slimpyomo.evaluation.intervals import Statistic
from slimpyomo.evaluation.measures import statistics
from slimpyomo.evaluation.predictions import forecasts
from slimpyomo.outcomes.base import Outcome, Staged

_OF_A_RANKING = ("concordance", "auc", "gini", "ks")
_CLEARLY_OPPOSED = -0.2  # a rank correlation


class Challenger(NamedTuple):
    columns: pd.DataFrame  # its own part of the scored rows. `total` is NaN where it has no value.
    outcome: Outcome | None = None  # if it is a card
    is_a_score: bool = False  # whether it only ranks the rows
    is_reversed: bool = False

    def beside(self, rows: pd.DataFrame, outcome: Outcome) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the card's scored rows and its own, at one stage. A row that it cannot score counts in neither."""
        ours = rows.assign(weight=rows["weight"] * self.columns["total"].notna().to_numpy())
        own = {name: values.to_numpy() for name, values in self.columns.fillna(0).items()}
        theirs = ours.drop(columns=["risk", "flagged"], errors="ignore").assign(**own)
        return ours, theirs if self.outcome is None else self.outcome.at(theirs, outcome.stage_of(rows))

    def measured(self, rows: pd.DataFrame, outcome: Outcome) -> tuple[dict[str, Statistic], dict[str, Statistic]]:
        """Return the card's figures and its own, for the measures that both have."""
        ours, theirs = (statistics(own, outcome) for own in self.beside(rows, outcome))
        names = [name for name in ours if name in theirs and (name in _OF_A_RANKING or not self.is_a_score)]
        return {name: ours[name] for name in names}, {name: theirs[name] for name in names}

    def notes(self, name: str) -> list[str]:
        lacking = int(self.columns["total"].isna().sum())
        found = (
            [f"{name} falls as the card's risk rises, so it is read as higher is safer."] if self.is_reversed else []
        )
        return (
            [*found, f"{name} lacks a value in {lacking:,} of the rows, which this comparison leaves out."]
            if lacking
            else found
        )


def named(against: Any) -> dict[str, Any]:
    if against is None or isinstance(against, Mapping):
        return {str(name): one for name, one in (against or {}).items()}
    name = against if isinstance(against, str) else getattr(against, "name", None)
    return {str(name or (type(against).__name__ if hasattr(against, "predict") else "Challenger")): against}


def read_challenger(given: Any, X: Any, rows: pd.DataFrame, card: Card, may_be_fitted: bool = True) -> Challenger:
    """`rows` are the card's scored rows of X."""
    outcome, is_a_model = card._outcome, hasattr(given, "predict") or holds_a_card(given)
    if is_a_model and not may_be_fitted and not isinstance(given, Card):
        raise InputError(
            "A fitted model has probably seen these rows, which would flatter it. Pass its held-out risks, as from "
            "scikit-learn's cross_val_predict, or compare the two on new rows with evaluate."
        )
    if holds_a_card(given):
        other = card_of(given)
        if (type(other._outcome), other.classes) != (type(outcome), outcome.classes):
            raise InputError(f"{card!r} and {other!r} predict different outcomes. Compare like cards.")
        total = other.total(unwrap(given, X)[1])
        return Challenger(pd.DataFrame({"total": total} | forecasts(other, total)), other._outcome)
    values = _predicted(given, X, outcome) if is_a_model else _column(given, X, len(rows))
    known = values[~np.isnan(values)]
    if not len(known) or np.isinf(known).any():
        raise InputError("The challenger must give finite numbers: a risk or a score for each row.")
    if not isinstance(outcome, Staged) and np.isin(known, (0, 1)).all():  # a decision
        return Challenger(pd.DataFrame({"total": values, "margin": values - 0.5}))
    if not isinstance(outcome, Staged) and known.min() >= 0 and known.max() <= 1:
        margin = logit(values.clip(1e-12, 1 - 1e-12))
        return Challenger(pd.DataFrame({"total": values, "margin": margin, "risk": values}))
    ranks = pd.DataFrame({"theirs": values, "ours": rows["margin"].to_numpy()}).corr("spearman")
    is_reversed = not is_a_model and bool(ranks.iloc[0, 1] < _CLEARLY_OPPOSED)
    values = -values if is_reversed else values
    return Challenger(pd.DataFrame({"total": values, "margin": values}), is_a_score=True, is_reversed=is_reversed)


def _column(given: Any, X: Any, rows: int) -> Floats:
    if isinstance(given, str):
        if given not in (frame := as_frame(X, needed=())):
            raise InputError(f"The challenger {given!r} is not a column of X. {suggest(given, frame.columns)}")
        given = frame[given]
    column = RawColumn("the challenger", one_per_row(given, rows, "The challenger"))
    return np.where(column.missing, np.nan, column.numbers)


def _predicted(model: Any, X: Any, outcome: Outcome) -> Floats:
    """Return a classifier's risk of the positive label, or else its score. Of any other model, take its prediction."""
    if hasattr(X, "columns") and set(needed := list(getattr(model, "feature_names_in_", X.columns))) <= set(X.columns):
        X = X[needed]
    if not hasattr(model, "classes_"):
        return np.asarray(model.predict(X), np.float64)
    labels = np.asarray(model.classes_).tolist()
    if isinstance(outcome, Staged) or len(labels) != 2 or not (outcome.classes[1] in labels or labels == [0, 1]):
        raise InputError(
            f"The challenger predicts {list_some(labels)}, and the card {outcome.contrast}. Pass its risks."
        )
    place = labels.index(outcome.classes[1]) if outcome.classes[1] in labels else 1
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), np.float64)[:, place]
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), np.float64) * (1 if place else -1)
    return np.asarray(np.asarray(model.predict(X)) == labels[place], np.float64)
