"""The demand that some total flags enough of the positives, and few enough of the negatives."""

from dataclasses import dataclass

import numpy as np

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.domains import totals_of

TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class SomeTotalMeets:
    """The rule of a `LazyConstraint` on the order of the training rows' totals.

    The search knows what it asks, and so skips whole subsets and ranges of points that cannot meet it.
    """

    data: Dataset
    min_sensitivity: float
    min_specificity: float

    def __call__(self, card: Scorecard) -> bool:
        return self.best_total(card) is not None

    def best_total(self, card: Scorecard) -> float | None:
        """Of the totals that meet both limits, return the one of highest sensitivity plus specificity."""
        rows, points = self.data.merged, np.array([card.points.get(name, 0) for name in self.data.features], float)
        counted = rows.positive + rows.negative > 0
        totals, place = np.unique(totals_of(rows.X, points)[counted], return_inverse=True)
        missed, specificity = (_shares_below(place, side[counted]) for side in (rows.positive, rows.negative))
        meets = (1 - missed >= self.min_sensitivity - TOLERANCE) & (specificity >= self.min_specificity - TOLERANCE)
        best = np.where(meets, (specificity - missed).round(12), -np.inf).argmax()
        return float(np.append(totals, totals[-1] + 1)[best]) if meets.any() else None


def _shares_below(place: np.ndarray, weights: Floats) -> Floats:
    return np.append(0, np.bincount(place, weights).cumsum()) / weights.sum()
