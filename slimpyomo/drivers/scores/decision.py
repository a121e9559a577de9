"""The one total at which a card decides, as the blocks of its model set it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.dataset import Dataset
from slimpyomo.kernels.arrays import Floats
from slimpyomo.models.parts.decision import TOLERANCE, FlagLimits, best_total, training_totals


class Decision(NamedTuple):
    """The blocks' limits on the flagged rows. They must hold together at the one total from which `predict` flags."""

    data: Dataset
    limits: list[FlagLimits]
    apart: list[FlagLimits]  # further decision points, each met at a total of its own
    threshold: float | None  # the score above which constraints count predictions: 0 if any does, or else the first

    @classmethod
    def of(cls, data: Dataset, rules: Sequence[FlagLimits], thresholds: Floats) -> "Decision":
        apart = [rule for rule in rules if rule.stands_alone][1:]
        threshold = None if not len(thresholds) else 0.0 if 0 in thresholds else float(thresholds[0])
        return cls(data, [rule for rule in rules if rule not in apart], apart, threshold)

    def total(self, card: Scorecard) -> float | None:
        """Return None if no total meets the limits; or without limits, if no threshold splits the training rows."""
        if self.limits and self.threshold != 0:
            return best_total(self.limits, card)
        if self.threshold is None:
            return None
        edge = (self.threshold if card._gives_risks else 0.0) - card.intercept
        totals = training_totals(self.data, card)
        if not totals.min() <= edge < totals.max() or (self.limits and best_total(self.limits, card, edge) is None):
            return None
        return math.floor(edge) + 1 if (totals == totals.round()).all() else math.nextafter(edge, math.inf)

    def corners(self) -> Floats:
        """Return, a little loosely, the most weight of positives to miss and of negatives to flag at each total."""
        rates = [rule.rates() for rule in self.apart]
        if self.limits:
            rates.insert(0, tuple(np.max([rule.rates() for rule in self.limits], axis=0)))
        spare = 1 + 2 * TOLERANCE - np.reshape([pair for pair in rates if any(pair)], (-1, 2))
        return spare * np.sum(self.data.merged[1:3], axis=1) / self.data.sample_weight.sum()

    def remarks(self, card: Scorecard) -> list[str]:
        return [
            f"For a sensitivity of {rule.rates()[0]:.1%} and a specificity of {rule.rates()[1]:.1%}, "
            f"flag a total of {best_total([rule], card):.10g} or more."
            for rule in self.apart
        ]
