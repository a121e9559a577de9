"""A score for ordered grades, from a raw table."""

from collections.abc import Iterable
from typing import Any

import pyomo.environ as pyo
from sklearn.base import ClassifierMixin

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import Floats
from slimpyomo.data.outcomes import Outcome, grades_of, is_follow_up, read_outcome
from slimpyomo.data.trials import Places, Trials, of_grades
from slimpyomo.estimators.tuned import TunedProblem, TunedScore
from slimpyomo.models.ordinal import ordinal_mip
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.domains import Points


class OrdinalScoreClassifier(ClassifierMixin, TunedScore):
    """The score that gives each of some ordered grades a probability.

    Its lines and ridge are chosen as in `RiskScoreClassifier`.

    Parameters
    ----------
    grades : list, optional
        The labels from low to high. Numbers and ordered categoricals need none.
    constraints : list of blocks
        Those on features and points apply.
    max_size, ridge, points, c0, binarizer, solver, time_limit, n_jobs, verbose
        As in `RiskScoreClassifier`.

    Attributes
    ----------
    scorecard_ : GradeCard
        Its `classes`, and the columns of its `predict_proba`, run from the lowest grade to the highest.
    classes_ : array
        The grades in sort order, which scikit-learn's scorers count on.
    result_, binarizer_, ridge_
        As in `RiskScoreClassifier`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.OrdinalScoreClassifier(max_size=2).fit(X, y // 120)
    >>> score.predict_proba(X[:1]).round(2).tolist()
    [[0.09, 0.44, 0.47]]
    """

    def __init__(
        self,
        max_size: int | None = 5,
        *,
        grades: Iterable[Any] | None = None,
        constraints: Iterable[BlockRule] | None = (),
        ridge: float | str = "auto",
        points: Points = (-5, 5),
        c0: float | None = None,
        binarizer: Binarizer | None = None,
        solver: str = "scip",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.max_size = max_size
        self.grades = grades
        self.constraints = constraints
        self.ridge = ridge
        self.points = points
        self.c0 = c0
        self.binarizer = binarizer
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.verbose = verbose

    def predict_proba(self, X: Any) -> Floats:
        """Give each grade its probability.

        Parameters
        ----------
        X : DataFrame or 2-D array
            Raw rows.

        Returns
        -------
        2-D array
            A column for each of `classes_`.
        """
        frame = self._frame(X)
        return self.scorecard_.predict_proba(frame)[:, list(map(self.scorecard_.classes.index, self.classes_.tolist()))]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def _outcome(self, y: Any, rows: int, sample_weight: Any) -> Outcome:
        grades = () if is_follow_up(y) else grades_of(y) if self.grades is None else self.grades
        return read_outcome(y, rows, None, sample_weight, grades)

    def _shared_by_folds(self, y: Any, sample_weight: Any) -> dict[str, Any]:
        return {"grades": self._outcome(y, len(y), sample_weight).classes}

    def _trials(self, row: Places, outcome: Outcome) -> Trials:
        assert outcome.rank is not None
        return of_grades(row, outcome.rank, len(outcome.classes), outcome.weights)

    def _tuned_model(self, problem: TunedProblem, **terms: Any) -> pyo.ConcreteModel:
        return ordinal_mip(problem.data, **terms)
