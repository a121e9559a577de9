"""Cards with the fewest errors, from a raw table."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.estimators.base import CardEstimator, at_most
from slimpyomo.estimators.proposing import Lines
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.models import checklist_ip, slim_binary_ip
from slimpyomo.models.parts.domains import Points


@dataclass(eq=False, repr=False)
class SLIMClassifier(CardEstimator, ClassifierMixin, BaseEstimator):
    """The score with the fewest weighted errors on the lines of a raw table. It gives no probabilities.

    Parameters
    ----------
    points, c0, positive_weight
        As in `slim_ip`.
    max_size, constraints, binarizer, positive, solver, method, time_limit, n_jobs, verbose
        As in `RiskScoreClassifier`.

    Attributes
    ----------
    scorecard_, result_, binarizer_, classes_
        As in `RiskScoreClassifier`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.SLIMClassifier(max_size=3).fit(X, y > 140)
    >>> score.result_.status, round(score.score(X, y > 140), 3)
    ('optimal', 0.762)
    """

    max_size: int | None = 5
    _: KW_ONLY
    points: Points = (-10, 10)
    positive_weight: float | str = 1.0
    binarizer: Binarizer | None = None
    positive: Any = None

    def _recipe(self, outcome: Any) -> Recipe:
        terms = {"points": self.points, "c0": self.c0, "positive_weight": self.positive_weight}
        return Recipe(Lines(self.binarizer, self._default_binarizer), slim_binary_ip, terms, at_most(self.max_size))


@dataclass(eq=False, repr=False)
class ChecklistClassifier(CardEstimator, ClassifierMixin, BaseEstimator):
    """The "at least M of these" checklist with the fewest weighted errors. It gives no probabilities.

    An item can only count towards the positive label, so every line is also offered as its opposite.

    Parameters
    ----------
    c0, positive_weight
        As in `slim_ip`.
    max_size, constraints, binarizer, positive, solver, method, time_limit, n_jobs, verbose
        As in `RiskScoreClassifier`.

    Attributes
    ----------
    scorecard_, result_, binarizer_, classes_
        As in `RiskScoreClassifier`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> card = sp.ChecklistClassifier(max_size=3).fit(X, y > 140).scorecard_
    >>> print("At least", int(1 - card.intercept), "of", len(card.points))
    At least 2 of 3
    """

    max_size: int | None = 5
    _: KW_ONLY
    positive_weight: float | str = 1.0
    binarizer: Binarizer | None = None
    positive: Any = None

    def _recipe(self, outcome: Any) -> Recipe:
        terms = {"c0": self.c0, "positive_weight": self.positive_weight}
        return Recipe(
            Lines(self.binarizer, self._default_binarizer, complements=True),
            checklist_ip,
            terms,
            at_most(self.max_size),
        )
