"""A score for the time to an event, from a raw table."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import Floats
from slimpyomo.data.concordance import pairs_of
from slimpyomo.data.targets import read_weights, split_follow_up
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.choosing import Chooser
from slimpyomo.estimators.proposing import FOR_NEW_ROWS
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.estimators.score_recipe import score_recipe
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.riskslim import staged_score
from slimpyomo.outcomes.survival import Survival

# A firmer prior spreads the points over more columns, which orders new rows better at the same Brier score.
_SHRINKAGE = 3.0


@dataclass(eq=False, repr=False)
class SurvivalScore(CardEstimator, BaseEstimator):
    """The score for the risk of an event by each of some horizons, from rows of which some were lost to follow-up.

    `y` is a structured array, as in scikit-survival, or a frame. It holds the event first, and then the time to the
    event or to the end of follow-up. Lines and ridge are chosen as in `RiskScoreClassifier`.

    Parameters
    ----------
    horizons : list of float, optional
        As in `survival_mip`.
    constraints : list of blocks
        Those on features and points apply.
    positive : optional
        The label of the event. It is needed unless the labels are 0 and 1, false and true, or no and yes.
    censored : optional
        The label of those who were lost, or are still followed. Any further label is a competing event, and the risks
        are then cumulative incidences.
    max_size, max_columns, max_bins, min_bin_share, shapes, missing, special
        As in `RiskScoreClassifier`.
    ridge, points, c0, binarizer, solver, method, time_limit, n_jobs, verbose
        As in `RiskScoreClassifier`.

    Attributes
    ----------
    scorecard_ : SurvivalCard
    horizons_ : tuple of float
    result_, binarizer_, ridge_
        As in `RiskScoreClassifier`.

    Examples
    --------
    >>> import pandas as pd
    >>> import slimpyomo as sp
    >>> X = pd.DataFrame({"smoker": [1, 1, 1, 1, 0, 0, 0, 0] * 10})
    >>> y = pd.DataFrame({"died": [1, 1, 1, 0, 1, 0, 0, 0] * 10, "years": [1, 2, 4, 5, 4, 3, 6, 7] * 10})
    >>> score = sp.SurvivalScore(horizons=[2, 5]).fit(X, y)
    >>> score.risk_by({"smoker": 1}, horizon=5).round(2).tolist()
    [0.73]
    """

    _has_two_labels = False
    _default_binarizer = FOR_NEW_ROWS

    max_size: int | str | None = "auto"
    _: KW_ONLY
    max_columns: int | None = None
    max_bins: int | None = None
    min_bin_share: float | None = None
    shapes: Mapping[str, str] | str | None = None
    missing: str = "error"
    special: Mapping[str, Any] | Iterable[Any] | None = None
    horizons: Iterable[float] | float | None = None
    ridge: float | str = "auto"
    points: Points | None = None
    binarizer: Binarizer | None = None
    positive: Any = None
    censored: Any = None

    def predict(self, X: Any) -> Floats:
        """Rank rows by their risk.

        Parameters
        ----------
        X : DataFrame or 2-D array
            Raw rows.

        Returns
        -------
        array
            Each row's total, which rises with the risk by every horizon.
        """
        return super().predict(X)

    def risk_by(self, X: Any, horizon: float | None = None) -> Floats:
        """Give each row its probability of the event by a horizon.

        Parameters
        ----------
        X : DataFrame or 2-D array
            Raw rows.
        horizon : float, optional
            One of `horizons_`. By default, the last.

        Returns
        -------
        array
            The risks.
        """
        frame = self._frame(X)
        return self.scorecard_.risk_by(frame, horizon)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure how well the totals order these rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float
            Harrell's concordance: the share of comparable pairs in which the higher total fails first.
        """
        totals = self.predict(X)
        weights = read_weights(sample_weight, len(totals))
        event, time = split_follow_up(y, len(totals), weights)
        outcome = self.scorecard_._outcome
        order, has_event = outcome.order_of(pd.DataFrame(outcome.happened(event, time)))
        pairs = pairs_of(totals, order, has_event, weights)
        return float(weights @ pairs.concordant / (weights @ pairs.comparable or np.nan))

    def _outcome(self, y: Any, weights: Floats) -> Survival:
        return Survival.learn(y, weights, self.positive, self.horizons, self.censored)

    def _recipe(self, outcome: Any) -> Recipe:
        return score_recipe(self, staged_score, {"outcome": outcome}, Chooser(None, self.ridge, shrinkage=_SHRINKAGE))
