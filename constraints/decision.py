"""A risk score that can also make a yes/no decision."""

import math
from dataclasses import dataclass
from typing import Any

from slimpyomo.errors import InputError
from slimpyomo.models.parts.decision import FlagLimits, Limit, share_of
from slimpyomo.models.parts.expressions import checked_limit
from slimpyomo.models.parts.lazy import LazyConstraint


@dataclass(frozen=True)
class DecisionPoint:
    """Flagging the training rows from some total upwards has at least this sensitivity and this specificity.

    It speaks only of the order of the totals, so the scale may be free, and the risks stay calibrated.
    The total must flag better than chance. The card keeps it as its `decision_total`, which `predict` follows.
    Rates are weighted, and inclusive within 1e-9.

    Parameters
    ----------
    min_sensitivity, min_specificity : float
        The least share of the positives to flag, and of the negatives to leave unflagged.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import DecisionPoint
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> card = sp.RiskScoreClassifier(3, constraints=[DecisionPoint(0.9, 0.5)]).fit(X, y > 200).scorecard_
    >>> print(card.flag(X)[y > 200].mean() >= 0.9, card.flag(X)[y <= 200].mean() <= 0.5)
    True True
    """

    min_sensitivity: float
    min_specificity: float

    def __post_init__(self) -> None:
        checked_limit(self.min_sensitivity, "min_sensitivity", 0, 1)
        checked_limit(self.min_specificity, "min_specificity", 0, 1)

    def __call__(self, block: Any) -> None:
        m = block.model()
        if not m.formulation.gives_risks:
            raise InputError("DecisionPoint is for risk scores. This card decides already, so use MinTPR and MinTNR.")
        if not m.formulation.gives_one_risk:
            raise InputError(
                "DecisionPoint counts the positive and the negative rows, which times to an event and grades lack. "
                "Leave it out, and choose a total from the evaluation's threshold table."
            )
        shares = [share_of(m.data, m.data.y), share_of(m.data, ~m.data.y)]
        limits = [Limit(self.min_sensitivity, (1, 0), math.inf), Limit(-math.inf, (0, 1), 1 - self.min_specificity)]
        block.some_total = LazyConstraint(
            FlagLimits.on(m.data, shares, limits, stands_alone=True),
            reads_risks=False,
            doc="Flagging from some total upwards is sensitive and specific enough.",
        )
