"""A screening scale from raw questionnaire answers."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from slimpyomo.data.column_options import as_names
from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import RawColumn
from slimpyomo.data.scales import Levels, step_cuts, steps_of
from slimpyomo.errors import InputError
from slimpyomo.estimators.base import Problem
from slimpyomo.estimators.riskslim import RiskClassifier, deciding_by_total
from slimpyomo.models.likert import model_on_steps
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.parts.logistic import Scale


class LikertClassifier(RiskClassifier):
    """The scale of least logistic loss that gives each answer to a few questions its points.

    Parameters
    ----------
    max_questions : int or None
        The most questions on the scale.
    reverse, levels, points, c0, scale
        As in `likert_minlp`. Declare `levels` if new rows may hold an answer that no training row gave.
    skipped : {"error", "zero", "drop"}
        A skipped answer is an error; or earns no points, in fitting and prediction alike; or keeps its row out
        of the fit, and is an error in prediction.
    ridge, constraints, positive, solver, time_limit, n_jobs, verbose
        As in `RiskSLIMClassifier`. Blocks may name questions, or steps such as ``sleep>=2``.

    Attributes
    ----------
    scorecard_, result_, classes_
        As in `RiskSLIMClassifier`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> answers = (X[["age", "bmi", "bp"]].rank(pct=True) * 2.99).astype(int)  # thirds, as answers from 0 to 2
    >>> sp.LikertClassifier(max_questions=2).fit(answers, y > 140).scorecard_.points
    {'bmi>=1': 1, 'bmi>=2': 1, 'bp>=1': 1, 'bp>=2': 1}
    """

    def __init__(
        self,
        max_questions: int | None = 5,
        *,
        constraints: Iterable[BlockRule] | None = (),
        reverse: Iterable[str] = (),
        levels: Levels = None,
        skipped: str = "error",
        points: Points = (0, 5),
        c0: float | None = None,
        scale: Scale = 1.0,
        ridge: float | str = "auto",
        positive: Any = None,
        solver: str = "scip",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.max_questions = max_questions
        self.constraints = constraints
        self.reverse = reverse
        self.levels = levels
        self.skipped = skipped
        self.points = points
        self.c0 = c0
        self.scale = scale
        self.ridge = ridge
        self.positive = positive
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _counted_rows(self, frame: pd.DataFrame) -> Any:
        if self.skipped not in ("error", "zero", "drop"):
            raise InputError(f"skipped must be 'error', 'zero' or 'drop', not {self.skipped!r}.")
        gaps = [RawColumn(question, answers).missing for question, answers in frame.items()]
        return ~np.any(gaps, axis=0) if self.skipped == "drop" else True

    def _binarizer(self, frame: pd.DataFrame, named: list[str], groups: list[str]) -> Any:
        return Steps(self.levels, as_names(self.reverse), "zero" if self.skipped == "zero" else "error", groups)

    def _model(self, problem: Problem) -> pyo.ConcreteModel:
        ridge = self._ridge(problem, self.max_questions)
        model = model_on_steps(
            problem.data, self.max_questions, problem.points, None, self.c0, self.scale, "cuts", ridge
        )
        return deciding_by_total(model, problem.blocks)


class Steps:
    """Cuts answers into steps, with the fitted attributes of a `Binarizer`."""

    def __init__(self, levels: Levels, reverse: list[str], if_missing: str, exclude: list[str]) -> None:
        self.levels, self.reverse, self.if_missing, self.exclude = levels, reverse, if_missing, exclude

    def fit(self, frame: pd.DataFrame, _: Any, weights: Floats) -> Self:
        answers = frame.drop(columns=self.exclude)[weights > 0]
        self.columns_ = tuple(frame.columns)
        self.cuts_ = step_cuts(answers, self.levels, self.reverse, self.if_missing)
        self.sources_ = {step: cut.column for step, cut in self.cuts_.items()}
        self.dropped_ = {name: "everyone gave one answer" for name in answers if name not in self.sources_.values()}
        return self

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        return steps_of(frame, self.cuts_)
