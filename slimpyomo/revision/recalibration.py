"""The same points, with risks that suit another population."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.columns import Floats
from slimpyomo.data.follow_up import of_periods, read_horizons
from slimpyomo.data.trials import Trials, of_grades
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.sample import Sample
from slimpyomo.models.parts.link import best_link
from slimpyomo.revision.rows import dataset_for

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
    card, sample = card_of(model), Sample.read(X, y, sample_weight)
    if not isinstance(card, PointsCard) or card.kind == "list":
        raise InputError("Rules and decision lists have no total to give a risk for. To fit them again, use refit.")
    if intercept_only and isinstance(card, Scorecard) and card.kind != "risk":
        raise InputError("This card gives no risks, so it has no scale to keep. Leave intercept_only out.")
    if horizons is not None and not isinstance(card, SurvivalCard):
        raise InputError("Only a survival card has horizons. Leave them out.")
    raw = card._frame(unwrap(model, sample.X)[1])
    data = dataset_for(card, pd.DataFrame({"total": card.total(raw)}), raw, sample)
    rows, totals = data.merged, data.merged.X[:, 0]
    changes: dict[str, Any] = {"bands": (), "counts": {}, "outcome": data.outcome}
    if isinstance(card, SurvivalCard):
        assert data.time is not None
        ends = read_horizons(card.horizons if horizons is None else horizons, data.time, data.y, data.sample_weight)
        trials = of_periods(rows.index, data.time, data.y, ends, data.sample_weight)
        changes |= {"horizons": ends}
    elif data.rank is not None:
        trials = of_grades(rows.index, data.rank, len(card.classes), data.sample_weight)
    else:
        trials = Trials.of_rows(rows.positive, rows.negative)
    scale, intercepts = _link(totals, trials, card.scale if intercept_only else None)
    if isinstance(card, SurvivalCard | GradeCard):
        changes |= {"intercepts": tuple(intercepts.tolist()), "observed": ()}
    elif isinstance(card, Scorecard):
        changes |= {"intercept": float(intercepts[0]), "strata": {}, "kind": "risk", "decision_total": _cutoff(card)}
    return replace(card, scale=scale, **changes)._counted_by_total(data, totals)._counted_by_column(data)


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
    if card.kind == "risk" or card.decision_total is not None:
        return card.decision_total
    if card.numeric:
        return math.nextafter(card.boundary, math.inf)
    low, high = card._total_range
    return math.floor(card.boundary) + 1 if low <= card.boundary < high else None
