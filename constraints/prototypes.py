"""What the card must say about a case that an expert describes.

A row is a mapping or Series from features to values, where unlisted features are 0, or one value for
every feature in order.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import number
from slimpyomo.errors import InputError, list_some
from slimpyomo.models.parts.formulation import fixed_scale
from slimpyomo.models.parts.lazy import LazyConstraint
from slimpyomo.models.parts.points import score_of


@dataclass(frozen=True)
class FixedPrediction:
    """The card predicts `label` for this row.

    Parameters
    ----------
    row : mapping, Series or list
        The values of a case, by feature or in the features' order. Features that are not listed are 0.
    label : object
        One of the two labels of the data.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import FixedPrediction
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> patient = {"bmi": 35, "bp": 80, "s5": 4.0}
    >>> score = sp.SLIMClassifier(2, constraints=[FixedPrediction(patient, True)])
    >>> score.fit(X[list(patient)], y > 140).predict(patient).tolist()
    [True]
    """

    row: Any
    label: Any

    def __call__(self, block: Any) -> None:
        m = block.model()
        if self.label not in m.data.classes:
            raise InputError(f"{self.label!r} is not a label in the data. Choose from {list_some(m.data.classes)}.")
        fixed_scale(block)
        values = m.data.case(self.row)
        score, is_integer = score_of(m, values), bool((values == np.round(values)).all())
        positive = self.label == m.data.classes[1]
        block.side = pyo.Constraint(
            expr=score >= (1 if is_integer else 0) if positive else score <= 0,
            doc="The case's score is on its label's side of zero.",
        )
        # No linear constraint can say "above 0" exactly, and a risk score may decide at a total of its own.
        if not is_integer or m.formulation.gives_risks:
            row = dict(zip(m.data.features, values.tolist(), strict=True))
            block.on_the_card = LazyConstraint(
                partial(_flags, row, positive), doc="The finished card gives the case its label."
            )


@dataclass(frozen=True)
class RiskRange:
    """The predicted risk of this row is from `low` to `high`.

    Parameters
    ----------
    row : mapping, Series or list
        The values of a case, by feature or in the features' order. Features that are not listed are 0.
    low, high : float
        The ends of the range, from 0 to 1.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import RiskRange
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> patient = {"bmi": 20, "bp": 80, "s5": 4.0}
    >>> score = sp.RiskSLIMClassifier(2, constraints=[RiskRange(patient, high=0.1)])
    >>> print(score.fit(X[list(patient)], y > 140).predict_proba(patient)[0, 1] <= 0.1)
    True
    """

    row: Any
    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        low, high = number(self.low, "low", 0, 1), number(self.high, "high", 0, 1)
        if low > high or low == 1 or high == 0:
            raise InputError(f"The risk range from {low:g} to {high:g} is empty. Let it hold a risk between 0 and 1.")

    def __call__(self, block: Any) -> None:
        m = block.model()
        if not m.formulation.gives_risks:
            raise InputError("Only a risk score predicts a risk. Leave RiskRange out; on a score, use FixedPrediction.")
        log_odds = fixed_scale(block) * score_of(m, m.data.case(self.row))
        if self.low > 0:
            block.at_least = pyo.Constraint(
                expr=log_odds >= math.log(self.low / (1 - self.low)), doc="The case's risk is at least the low end."
            )
        if self.high < 1:
            block.at_most = pyo.Constraint(
                expr=log_odds <= math.log(self.high / (1 - self.high)), doc="The case's risk is at most the high end."
            )


def _flags(row: dict[str, float], is_flagged: bool, card: Scorecard) -> bool:
    total = sum(card.offsets.values()) + sum(points * row[name] for name, points in card.points.items())
    return bool(total > card.boundary) == is_flagged
