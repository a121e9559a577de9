"""The best risk score from a raw table, with no settings to choose."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.estimators.riskslim import RiskClassifier, deciding_by_total
from slimpyomo.estimators.tuned import TunedProblem, TunedScore
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.domains import Points, read_points
from slimpyomo.models.parts.formulation import FreeScaleError
from slimpyomo.models.riskslim import riskslim_mip


class RiskScoreClassifier(TunedScore, RiskClassifier):
    """The risk score that is meant to do best on new rows: it chooses its lines and ridge, then proves the card.

    The scale is free. If a block needs a fixed one, it is chosen too. ``result_.notes`` says what was chosen.

    Parameters
    ----------
    max_size : int or None
        The most lines on the card.
    constraints : list of blocks
        They may name columns ("age") or lines ("age >= 65"). A column named as `groups` stays off the card.
    ridge : float or "auto"
        The shrinkage of effects, as in `riskslim_mip`. "auto" shrinks weak effects more than strong ones.
    points : tuple, set or mapping
        The points that a line may have, as in `riskslim_mip`.
    c0 : float, optional
        The price of a line, in mean loss. By default it only breaks ties.
    binarizer : Binarizer, optional
        By default ``Binarizer(9, strategy="balanced", group_categories=True)``, with more cuts on a large table.
        A learnt line needs 10 rows on each side, unless `min_rows` is set. If there are too many lines for a quick
        proof, the least promising are left out; those that you name never are.
    positive : optional
        The label that a high score predicts. By default, the larger in sort order.
    solver, time_limit, n_jobs, verbose
        As in `solve`. Cutting the table and building the model may use up to three quarters of the time limit.

    Attributes
    ----------
    scorecard_ : Scorecard
        It carries its cuts, so it predicts from raw rows by itself.
    result_ : Result
        The card with its certificate.
    binarizer_ : Binarizer
        It holds the lines that were offered.
    classes_ : array
        The labels in sort order, whichever is positive.
    ridge_ : float
        The ridge that was used.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskScoreClassifier(max_size=3).fit(X, y > 140)
    >>> score.result_.status, score.scorecard_.points
    ('optimal', {'bmi >= 27': 5, 'bp >= 90': 3, 's5 >= 4.6': 5})
    >>> score.predict_proba(X[:2]).round(2).tolist()
    [[0.13, 0.87], [0.85, 0.15]]
    """

    def __init__(
        self,
        max_size: int | None = 5,
        *,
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

    def _tuned_model(self, problem: TunedProblem, **terms: Any) -> pyo.ConcreteModel:
        blocks = terms.pop("constraints")
        return deciding_by_total(riskslim_mip(problem.data, scale=problem.scale, **terms), blocks)

    def _solve(self, problem: Any, clock: Clock) -> Any:
        try:
            return super()._solve(problem, clock)
        except FreeScaleError:  # a lazy rule has asked for a card's risks
            self._fix_scale(problem)
            return self._solve(problem, clock)

    def _model(self, problem: Any) -> pyo.ConcreteModel:
        try:
            return super()._model(problem)
        except FreeScaleError:
            self._fix_scale(problem)
            return self._model(problem)

    def _fix_scale(self, problem: TunedProblem) -> None:
        domains = read_points(problem.data, problem.points, default=(-5, 5)).values()
        problem.scale = problem.tuner.scale(
            self.ridge_, round(np.median([max(-domain.low, domain.high) for domain in domains]))
        )
        problem.notes.append(f"A block needs a fixed scale, so a point is worth {problem.scale:g} in log-odds.")
