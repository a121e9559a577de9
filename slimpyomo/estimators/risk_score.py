"""The best risk score from a raw table, with no settings to choose."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.estimators.riskslim import RiskClassifier
from slimpyomo.estimators.tuned import TunedProblem, TunedScore
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.domains import Points, read_points
from slimpyomo.models.parts.formulation import FreeScaleError
from slimpyomo.models.riskslim import riskslim_mip


class RiskScoreClassifier(TunedScore, RiskClassifier):
    """The risk score that is meant to do best on new rows: it chooses its lines and ridge, then proves the card.

    The scale is free. If a block needs a fixed one, it is chosen too. ``result_.notes`` says what was chosen.
    The parameters and attributes that are not listed here are those of `RiskSLIMClassifier`.

    Parameters
    ----------
    ridge : float or "auto"
        As in `riskslim_mip`. "auto" shrinks weak effects more than strong ones.
    binarizer : Binarizer, optional
        By default ``Binarizer(9, strategy="balanced", group_categories=True)``, with more cuts on a large table.
        A learnt line needs 10 rows on each side, unless `min_rows` is set. If there are too many lines for a quick
        proof, the least promising are left out; those that you name never are.

    Attributes
    ----------
    ridge_ : float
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
        return riskslim_mip(problem.data, scale=problem.scale, **terms)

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
