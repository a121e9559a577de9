"""A score for ordered grades, from a raw table."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import Floats
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.choosing import Chooser
from slimpyomo.estimators.proposing import FOR_NEW_ROWS
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.estimators.score_recipe import score_recipe
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.riskslim import staged_score
from slimpyomo.outcomes.grades import Grades


@dataclass(eq=False, repr=False)
class OrdinalScoreClassifier(CardEstimator, ClassifierMixin, BaseEstimator):
    """The score that gives each of some ordered grades a probability.

    Its lines and ridge are chosen as in `RiskScoreClassifier`.

    Parameters
    ----------
    grades : list, optional
        The labels from low to high. Numbers and ordered categoricals need none.
    constraints : list of blocks
        Those on features and points apply.
    max_size, max_columns, max_bins, min_bin_share, shapes, missing, special
        As in `RiskScoreClassifier`.
    ridge, points, c0, binarizer, solver, method, time_limit, n_jobs, verbose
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

    _has_two_labels, _gives_probabilities = False, True
    _default_binarizer = FOR_NEW_ROWS

    max_size: int | str | None = "auto"
    _: KW_ONLY
    max_columns: int | None = None
    max_bins: int | None = None
    min_bin_share: float | None = None
    shapes: Mapping[str, str] | str | None = None
    missing: str = "error"
    special: Mapping[str, Any] | Iterable[Any] | None = None
    grades: Iterable[Any] | None = None
    ridge: float | str = "auto"
    points: Points | None = None
    binarizer: Binarizer | None = None

    def _outcome(self, y: Any, weights: Floats) -> Grades:
        return Grades.learn(y, weights, self.grades)

    def _recipe(self, outcome: Any) -> Recipe:
        return score_recipe(self, staged_score, {"outcome": outcome}, Chooser(None, self.ridge))
