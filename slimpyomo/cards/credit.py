"""A risk score restated on a lender's scale, where a higher score is safer."""

import math
from dataclasses import dataclass

from slimpyomo.data.checks import number, positive_number
from slimpyomo.outcomes.formulas import Linear


@dataclass(frozen=True)
class CreditScale:
    """The score `base` means these `odds` of the negative label, and every `pdo` more points double them."""

    base: float
    odds: float
    pdo: float
    is_integer: bool = False  # whether scores are integers on a card whose point is a credit point

    def __post_init__(self) -> None:
        vars(self).update(
            base=number(self.base, "base"),
            odds=positive_number(self.odds, "odds"),
            pdo=positive_number(self.pdo, "pdo"),
        )

    @property
    def log_odds_of_a_point(self) -> float:
        return math.log(2) / self.pdo

    def of_total(self, scale: float, intercept: float) -> Linear:
        """Only the score at a total of 0 is ever rounded, so no score is off by more than half a point."""
        per_log_odds = self.pdo / math.log(2)
        at_zero = self.base - per_log_odds * (math.log(self.odds) + scale * intercept)
        if self.is_integer and scale == self.log_odds_of_a_point:
            return Linear(round(at_zero), -1)
        return Linear(at_zero, -per_log_odds * scale)
