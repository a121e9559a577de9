"""The best risk score from a raw table, with no settings to choose."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from slimpyomo.cards.credit import CreditScale
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.columns import Floats
from slimpyomo.data.targets import read_target, unchosen_positive
from slimpyomo.errors import InputError
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.choosing import Chooser
from slimpyomo.estimators.proposing import FOR_NEW_ROWS
from slimpyomo.estimators.recipe import Plan, Recipe
from slimpyomo.estimators.score_recipe import score_recipe
from slimpyomo.models.parts.domains import MOST_POINTS, Points
from slimpyomo.models.riskslim import riskslim_mip
from slimpyomo.outcomes.base import Outcome

_MOST_LOG_ODDS = 5.0  # of a step between bins on a credit scale, as of five points in the thesis


@dataclass(eq=False, repr=False)
class RiskScoreClassifier(CardEstimator, ClassifierMixin, BaseEstimator):
    """The risk score that is meant to do best on new rows: it chooses its lines and ridge, then proves the card.

    ``result_.notes`` says what was chosen.

    Parameters
    ----------
    max_size : int, None or "auto"
        The most lines on the card. "auto" is five, or with `max_columns` no limit.
    max_columns : int, optional
        The most columns on the card. It makes the card full-size: several bins to a column, and a narrow gap in place
        of a proof that would take too long.
    max_bins : int, optional
        The most bins of values in a column.
    min_bin_share : float, optional
        The least share of the rows in each such bin.
    shapes : mapping or str, optional
        By column, or for all ordered columns, a shape as in `Shape`. Any other is monotone unless it clearly turns.
    missing : {"error", "neutral", "zero"}
        As in `Binarizer`, for a gap in a column that had none in training.
    special : mapping or list, optional
        Codes that stand for no value, as in `Binarizer`.
    credit : tuple, optional
        (base, odds, pdo), as in `Scorecard.credit_scale`. A point is then a credit point, and scores are integers.
    constraints : list of blocks
        They may name columns ("age") or lines ("age >= 65"). A column named as `groups` stays off the card.
    ridge : float or "auto"
        The shrinkage of effects, as in `riskslim_mip`. "auto" shrinks weak effects more than strong ones.
    points : tuple, set or mapping, optional
        The points that a line may have, as in `riskslim_mip`. By default up to ±5, or ±10 on a full-size card.
    c0 : float, optional
        The price of a line, in mean loss. By default it only breaks ties.
    scale : float, "free" or "auto"
        The log-odds of a point. "auto" is free, unless a block or the method needs a fixed scale, which is then chosen.
    binarizer : Binarizer, optional
        By default ``Binarizer(9, strategy="balanced", group_categories=True)``, with more on a large table.
        A learnt line needs 10 rows on each side, unless `min_rows` is set. If there are too many lines for a quick
        proof, the least promising are left out; those that you name never are.
    positive : optional
        The label that a high score predicts. By default 1, true or yes; or else the later in sort order.
    solver, method, time_limit, n_jobs, verbose
        As in `solve`. Cutting the table and building the model may use up to three quarters of the time limit.

    Attributes
    ----------
    scorecard_ : Scorecard
        It predicts from raw rows by itself. Each column's safest bin scores 0.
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

    max_size: int | str | None = "auto"
    _: KW_ONLY
    max_columns: int | None = None
    max_bins: int | None = None
    min_bin_share: float | None = None
    shapes: Mapping[str, str] | str | None = None
    missing: str = "error"
    special: Mapping[str, Any] | Iterable[Any] | None = None
    ridge: float | str = "auto"
    points: Points | None = None
    scale: float | str = "auto"
    binarizer: Binarizer | None = None
    positive: Any = None
    credit: tuple[float, float, float] | None = None

    def _recipe(self, outcome: Any) -> Recipe:
        chooser = Chooser(None, self.ridge, self.scale, self._guards_lines)
        terms = {"loss": "exact"} if self.method == "minlp" else {}
        if self.credit is None:
            return score_recipe(self, riskslim_mip, terms, chooser)
        if np.shape(self.credit) != (3,):
            raise InputError(f"credit must be (base, odds, pdo), such as (600, 50, 20), not {self.credit!r}.")
        if self.scale != type(self).scale:
            raise InputError("credit makes a point a credit point, which sets the scale. Leave scale out.")
        scale = CreditScale(*self.credit).log_odds_of_a_point
        most_points = min(math.ceil(_MOST_LOG_ODDS / scale), MOST_POINTS)
        return score_recipe(self, riskslim_mip, terms, chooser._replace(scale=scale), most_points)

    def _outcome(self, y: Any, weights: Floats) -> Outcome:
        if (
            self.credit is not None
            and (target := read_target(y, len(weights), self.positive, weights)).positive_is_a_guess
        ):
            raise unchosen_positive(target.classes, "A credit scale needs to know which label is the bad one")
        return super()._outcome(y, weights)

    def _keep(self, result: Any, plan: Plan) -> None:
        if self.credit is not None:
            result = replace(result, scorecard=result.scorecard.credit_scale(*self.credit))
        super()._keep(result, plan)
