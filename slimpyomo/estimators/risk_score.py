"""The best risk score from a raw table, with no settings to choose."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.estimators.base import CardEstimator, at_most
from slimpyomo.estimators.choosing import Chooser
from slimpyomo.estimators.proposing import FOR_NEW_ROWS, Lines
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.riskslim import riskslim_mip


@dataclass(eq=False, repr=False)
class RiskScoreClassifier(CardEstimator, ClassifierMixin, BaseEstimator):
    """The risk score that is meant to do best on new rows: it chooses its lines and ridge, then proves the card.

    ``result_.notes`` says what was chosen.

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
    scale : float, "free" or "auto"
        The log-odds of a point. "auto" is free, unless a block needs a fixed scale, which is then chosen.
    binarizer : Binarizer, optional
        By default ``Binarizer(9, strategy="balanced", group_categories=True)``, with more on a large table.
        A learnt line needs 10 rows on each side, unless `min_rows` is set. If there are too many lines for a quick
        proof, the least promising are left out; those that you name never are.
    positive : optional
        The label that a high score predicts. By default 1, true or yes; or else the later in sort order.
    solver, time_limit, n_jobs, verbose
        As in `solve`. Cutting the table and building the model may use up to three quarters of the time limit.

    Attributes
    ----------
    scorecard_ : Scorecard
        It predicts from raw rows by itself.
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

    _gives_probabilities, _guards_lines = True, True
    _default_binarizer = FOR_NEW_ROWS

    max_size: int | None = 5
    _: KW_ONLY
    ridge: float | str = "auto"
    points: Points = (-5, 5)
    scale: float | str = "auto"
    binarizer: Binarizer | None = None
    positive: Any = None

    def _recipe(self, outcome: Any) -> Recipe:
        proposer = Lines(self.binarizer, self._default_binarizer, is_guarded=self._guards_lines)
        chooser = Chooser(self.max_size, self.ridge, self.scale, self._guards_lines)
        return Recipe(proposer, riskslim_mip, {"points": self.points, "c0": self.c0}, at_most(self.max_size), chooser)
