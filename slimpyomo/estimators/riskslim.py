"""A risk score from a raw table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.estimators.base import Problem
from slimpyomo.estimators.classifier import CardClassifier
from slimpyomo.estimators.tuning import SHRINKAGE, Tuner, unit_of
from slimpyomo.models import riskslim_mip
from slimpyomo.models.parts.blocks import BlockRule, attach
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.parts.logistic import Scale


class RiskClassifier(CardClassifier):
    """A classifier whose card predicts a risk."""

    ridge: Any = 0.0  # for a pickle from before there was one

    def predict_proba(self, X: Any) -> Floats:
        """Give each label its probability. Without a decision total, the predicted label's is the larger.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `predict`.

        Returns
        -------
        2-D array
            A column for each of `classes_`.
        """
        frame = self._frame(X)
        card, total = self.scorecard_, self.scorecard_.total(frame)
        risk, above, below = card.risk(total), 0.5 + 2e-16, 0.5 - (0 if self._positive_is_last else 2e-16)
        risk = np.where(total + card.intercept > 0, np.maximum(risk, above), np.minimum(risk, below))
        return np.column_stack([1 - risk, risk] if self._positive_is_last else [risk, 1 - risk])

    def _ridge(self, problem: Problem, size: int | None) -> float:
        cuts = [problem.binarizer.cuts_.get(line) or Cut(line, "missing") for line in problem.data.features]
        tuner = Tuner(problem.data.merged, cuts, size, unit_of(problem.data.sample_weight))
        self.ridge_ = tuner.read_ridge(self.ridge, SHRINKAGE)
        return self.ridge_


def deciding_by_total(model: pyo.ConcreteModel, blocks: Iterable[BlockRule]) -> pyo.ConcreteModel:
    """Attach the blocks so that those on rates choose the card's decision total, and leave its risks alone."""
    model.formulation.chooses_its_decision = True
    return attach(model, blocks)


class RiskSLIMClassifier(RiskClassifier):
    """The risk score of least logistic loss on the lines cut from a raw table.

    Parameters
    ----------
    max_size : int or None
        The most lines on the card.
    constraints : list of blocks
        They may name columns ("age") or lines ("age >= 65"). A column named as `groups` stays off the card.
    points, c0, scale
        As in `riskslim_mip`.
    ridge : float or "auto"
        As in `RiskScoreClassifier`. With 0, as in the thesis, a line whose rows have one label gets the most points.
    binarizer : Binarizer, optional
        How to cut the columns. A copy is fitted.
    positive : optional
        The label that a high score predicts. By default, the larger in sort order.
    solver, time_limit, n_jobs, verbose
        As in `solve`. Cutting the table and building the model may use up to three quarters of the time limit.

    Attributes
    ----------
    scorecard_ : Scorecard
        It carries its cuts, so it predicts from raw rows by itself.
    result_ : Result
    binarizer_ : Binarizer
    classes_ : array
        The labels in sort order, whichever is positive.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(max_size=3).fit(X, y > 140)
    >>> score.result_.status, score.scorecard_.points
    ('optimal', {'bmi >= 27': 1, 'bp >= 108': 1, 's5 >= 4.6': 1})
    """

    def __init__(
        self,
        max_size: int | None = 5,
        *,
        constraints: Iterable[BlockRule] | None = (),
        points: Points = (-5, 5),
        c0: float | None = None,
        scale: Scale = 1.0,
        ridge: float | str = "auto",
        binarizer: Binarizer | None = None,
        positive: Any = None,
        solver: str = "scip",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.max_size = max_size
        self.constraints = constraints
        self.points = points
        self.c0 = c0
        self.scale = scale
        self.ridge = ridge
        self.binarizer = binarizer
        self.positive = positive
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _model(self, problem: Problem) -> pyo.ConcreteModel:
        ridge = self._ridge(problem, self.max_size)
        model = riskslim_mip(problem.data, points=problem.points, c0=self.c0, scale=self.scale, ridge=ridge)
        return deciding_by_total(model, problem.blocks)
