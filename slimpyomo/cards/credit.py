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

    def __post_init__(self) -> None:
        vars(self).update(
            base=number(self.base, "base"),
            odds=positive_number(self.odds, "odds"),
            pdo=positive_number(self.pdo, "pdo"),
        )

    def of_total(self, scale: float, intercept: float) -> Linear:
        per_log_odds = self.pdo / math.log(2)
        return Linear(self.base - per_log_odds * (math.log(self.odds) + scale * intercept), -per_log_odds * scale)
