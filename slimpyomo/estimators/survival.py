"""A score for the time to an event, from a raw table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import Floats
from slimpyomo.data.concordance import pairs_of
from slimpyomo.data.follow_up import HorizonsOfTheWhole, of_periods, read_horizons
from slimpyomo.data.outcomes import Outcome, is_follow_up, positives_among, read_outcome, read_weights, split_follow_up
from slimpyomo.data.raw import Flags
from slimpyomo.data.trials import Places, Trials
from slimpyomo.errors import InputError
from slimpyomo.estimators.tuned import TunedProblem, TunedScore
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.survival import survival_mip


class SurvivalScore(TunedScore):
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
    max_size, ridge, points, c0, binarizer, solver, time_limit, n_jobs, verbose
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

    # A firmer prior spreads the points over more columns, which orders new rows better at the same Brier score.
    _shrinkage = 3.0

    def __init__(
        self,
        max_size: int | None = 5,
        *,
        horizons: Iterable[float] | float | None = None,
        constraints: Iterable[BlockRule] | None = (),
        ridge: float | str = "auto",
        points: Points = (-5, 5),
        c0: float | None = None,
        binarizer: Binarizer | None = None,
        positive: Any = None,
        solver: str = "scip",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.max_size = max_size
        self.horizons = horizons
        self.constraints = constraints
        self.ridge = ridge
        self.points = points
        self.c0 = c0
        self.binarizer = binarizer
        self.positive = positive
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.verbose = verbose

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
        event, time = split_follow_up(_checked(y), len(totals), weights)
        pairs = pairs_of(totals, time.to_numpy(), positives_among(event, self.scorecard_.classes), weights)
        return float(weights @ pairs.concordant / (weights @ pairs.comparable or np.nan))

    def _outcome(self, y: Any, rows: int, sample_weight: Any) -> Outcome:
        outcome = read_outcome(_checked(y), rows, self.positive, sample_weight)
        assert outcome.time is not None
        self.horizons_ = read_horizons(self.horizons, outcome.time, outcome.is_positive, outcome.weights)
        self._trials(np.zeros(rows, np.int64), outcome).mixed()
        return outcome

    def _shared_by_folds(self, y: Any, sample_weight: Any) -> dict[str, Any]:
        self._outcome(y, len(y), sample_weight)
        return {"horizons": HorizonsOfTheWhole(self.horizons_)}

    def _cut_for(self, outcome: Outcome) -> Flags:
        """Cuts follow the events by the last horizon, or the earlier ones if most rows have one by then."""
        assert outcome.time is not None
        times = np.where(outcome.is_positive, outcome.time, np.inf)
        median = np.quantile(times, 0.5, weights=outcome.weights, method="inverted_cdf")
        early = times <= min(median, self.horizons_[-1])
        return early if outcome.weights @ ~early else times < median

    def _trials(self, row: Places, outcome: Outcome) -> Trials:
        assert outcome.time is not None
        return of_periods(row, outcome.time, outcome.is_positive, self.horizons_, outcome.weights)

    def _tuned_model(self, problem: TunedProblem, **terms: Any) -> pyo.ConcreteModel:
        return survival_mip(problem.data, self.horizons_, **terms)


def _checked(y: Any) -> Any:
    if not is_follow_up(y):
        raise InputError(
            "y needs two columns: the event, and then its time. Pass a frame such as table[['died', 'days']]."
        )
    return y
