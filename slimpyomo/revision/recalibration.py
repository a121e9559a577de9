"""The same points, with risks that suit another population."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.data.trials import Trials
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import card_of
from slimpyomo.models.parts.link import best_link
from slimpyomo.revision.rows import training_for

_LEAST_LOG_ODDS, _MOST_LOG_ODDS = 1e-6, 1e4  # between the lowest total and the highest


def recalibrate(
    model: Any,
    X: Any,
    y: Any,
    *,
    intercept_only: bool = False,
    sample_weight: Any = None,
    horizons: Iterable[float] | float | None = None,
) -> Any:
    """Return a card with the same points, whose scale and intercepts are those of greatest likelihood on these rows.

    Its tables count these rows. It keeps any decision total and credit scale, and has no strata. A score or a
    checklist that gave no risks becomes a risk score, with its old cutoff as its decision total.

    Parameters
    ----------
    model : card, result or fitted estimator
    X, y, sample_weight
        As in `evaluate`.
    intercept_only : bool
        Keep the scale. That corrects the mean risk alone, and needs fewer rows.
    horizons : list of float, optional
        For a survival card, new horizons.

    Returns
    -------
    Scorecard, SurvivalCard or GradeCard
        A new card. The old one is left as it is.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> card = sp.RiskScoreClassifier(3).fit(X, y > 140).scorecard_
    >>> rarer = sp.recalibrate(card, X, y > 250, intercept_only=True)
    >>> rarer.points == card.points, rarer.intercept < card.intercept
    (True, True)
    """
    card = card_of(model)
    if not isinstance(card, PointsCard) or card.kind == "list":
        raise InputError("Rules and decision lists have no total to give a risk for. To fit them again, use refit.")
    if intercept_only and not card._gives_risks:
        raise InputError("This card gives no risks, so it has no scale to keep. Leave intercept_only out.")
    if horizons is not None and not card._outcome.horizons:
        raise InputError("Only a survival card has horizons. Leave them out.")
    training = training_for(model, X, y, sample_weight, horizons)
    data = training.dataset(pd.DataFrame({"total": card.total(training.frame)}), {})
    totals, outcome = data.merged.X[:, 0], training.outcome
    scale, intercepts = _link(
        totals, outcome.trials(data.merged.index, data.target), card.scale if intercept_only else None
    )
    changes: dict[str, Any] = {"scale": scale, "bands": (), "counts": {}, "outcome": data.outcome}
    if isinstance(card, Scorecard):
        changes |= {"intercept": float(intercepts[0]), "strata": {}, "kind": "risk", "decision_total": _cutoff(card)}
    else:
        changes |= {"intercepts": tuple(intercepts.tolist()), "horizons": outcome.horizons, "observed": ()}
    return replace(card, **changes)._counted_by_total(data, totals)._counted_by_column(data)


def _link(totals: Floats, trials: Trials, scale: float | None) -> tuple[float, Floats]:
    mixed = trials.mixed()
    if scale is not None or not (spread := np.ptp(totals[mixed.row])):
        link = best_link(totals, mixed, scale or 1.0, scale or 1.0, 0.0)
        return link.scale, trials.with_endless(link.intercepts)
    link = best_link(totals, mixed, _LEAST_LOG_ODDS / spread, _MOST_LOG_ODDS / spread, 0.0)
    if not 2 * _LEAST_LOG_ODDS < link.scale * spread < _MOST_LOG_ODDS / 2:
        cause = "does not rise with the total" if link.scale * spread < 1 else "is split perfectly by the total"
        raise InputError(
            f"In these rows the outcome {cause}, so no scale fits best. "
            "Check the labels, use more rows, or recalibrate the intercept only."
        )
    return link.scale, trials.with_endless(link.intercepts)


def _cutoff(card: Scorecard) -> float | None:
    if card._gives_risks or card.decision_total is not None:
        return card.decision_total
    if card.numeric:
        return math.nextafter(card.boundary, math.inf)
    low, high = card._total_range
    return math.floor(card.boundary) + 1 if low <= card.boundary < high else None
