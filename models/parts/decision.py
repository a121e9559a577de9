"""Limits on the rows that a card flags, and the search for a total at which flagging meets them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import Flags
from slimpyomo.models.parts.domains import totals_of
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.models.parts.formulation import formulation_of
from slimpyomo.models.parts.indicators import predictions
from slimpyomo.models.parts.lazy import LazyConstraint

TOLERANCE = 1e-9
# Flagging nearly all rows treats any groups alike. So a decision that only has to be fair must keep the larger part
# of what the card can do: this share of its best Youden index.
_LEAST_SHARE_OF_THE_BEST = 0.5


class Limit(NamedTuple):
    """low <= weights . shares <= high, where each share is that of some rows which is flagged."""

    low: float
    weights: Sequence[float]
    high: float


def _is_zero(weight: Any) -> bool:
    return isinstance(weight, int | float) and weight == 0


def share_of(data: Dataset, among: Flags | bool) -> Floats:
    """Return what flagging each row adds to the flagged share of these rows."""
    weights = data.sample_weight * among
    return weights / weights.sum()


def limit_flags(
    block: Any, shares: Sequence[Floats], limits: Sequence[Limit], threshold: float | None, doc: str
) -> Any:
    """Return a component that holds the limits: at the card's decision total if it has one, and else at a risk."""
    if sets_the_decision(block, threshold):
        return LazyConstraint(FlagLimits.on(block.model().data, shares, limits), reads_risks=False, doc=doc)
    flags = predictions(block, 0.5 if threshold is None else threshold)
    flagged = [weighted_sum(share.tolist(), flags) for share in shares]
    bodies = [
        sum(w * share for w, share in zip(limit.weights, flagged, strict=True) if not _is_zero(w)) for limit in limits
    ]
    ranges = [(limit.low, body, limit.high) for limit, body in zip(limits, bodies, strict=True)]
    return pyo.Constraint(expr=ranges[0], doc=doc) if len(ranges) == 1 else pyo.ConstraintList(rule=ranges, doc=doc)


def sets_the_decision(block: Any, threshold: float | None) -> bool:
    return threshold is None and formulation_of(block.model()).chooses_its_decision


@dataclass(frozen=True, eq=False)
class FlagLimits:
    """The rule of a `LazyConstraint`: flagging the training rows from some total upwards meets these limits.

    It speaks only of the order of the totals, so it leaves the risks alone. `solve` gathers all such rules into one
    decision, but a `stands_alone` rule after the first gets a total of its own.
    """

    data: Dataset
    shares: Floats  # by share and distinct row
    limits: Sequence[Limit]
    stands_alone: bool = False

    @classmethod
    def on(
        cls, data: Dataset, shares: Sequence[Floats], limits: Sequence[Limit], stands_alone: bool = False
    ) -> "FlagLimits":
        merged = np.array([np.bincount(data.merged.index, share) for share in shares], np.float64)
        return cls(data, merged, limits, stands_alone)

    @property
    def weights(self) -> Floats:
        """By limit and share. Like `sides`, they follow any mutable Param."""
        return np.array([list(map(pyo.value, limit.weights)) for limit in self.limits], np.float64)

    @property
    def sides(self) -> Floats:
        """By limit: its low end, and its high one."""
        return np.array([(pyo.value(limit.low), pyo.value(limit.high)) for limit in self.limits], np.float64)

    def __call__(self, card: Scorecard) -> bool:
        return best_total([self], card) is not None

    def are_met(self, flagged: Floats) -> Any:
        """Take the flagged part of each share, in a column for each decision."""
        values, sides = self.weights @ flagged, self.sides
        return ((values >= sides[:, :1] - TOLERANCE) & (values <= sides[:, 1:] + TOLERANCE)).all(axis=0)

    def rates(self) -> tuple[float, float]:
        """Return the least sensitivity and the least specificity that the limits ask for by themselves."""
        rows, least = self.data.merged, [0.0, 0.0]
        for weights, (low, high) in zip(self.weights, self.sides.tolist(), strict=True):
            if np.count_nonzero(weights) == 1 and weights.max() == 1:
                share = self.shares[weights.argmax()]
                if np.allclose(share, rows.positive / rows.positive.sum(), rtol=1e-11, atol=0):
                    least[0] = max(least[0], low)
                if np.allclose(share, rows.negative / rows.negative.sum(), rtol=1e-11, atol=0):
                    least[1] = max(least[1], 1 - high)
        return least[0], least[1]


def best_total(rules: Sequence[FlagLimits], card: Scorecard, above: float | None = None) -> float | None:
    """Of the totals that meet all the rules, return the one with the highest sensitivity plus specificity.

    It must beat chance, so it flags some rows and not all. With `above`, only the first total over that counts.
    """
    data = rules[0].data
    counted = data.merged.positive + data.merged.negative > 0
    totals, place = np.unique(training_totals(data, card)[counted], return_inverse=True)

    def flagged_from(weights: Floats) -> Floats:
        """By total, and last for flagging nobody."""
        return np.append(np.bincount(place, weights[counted])[::-1].cumsum()[::-1], 0)

    caught, alarms = (flagged_from(side) / side.sum() for side in (data.merged.positive, data.merged.negative))
    youden = (caught - alarms).round(12)
    meets = np.all([rule.are_met(np.array(list(map(flagged_from, rule.shares)))) for rule in rules], axis=0)
    if above is not None:
        meets &= np.arange(len(meets)) == np.searchsorted(totals, above, side="right")
    elif meets[0] and meets[-1]:
        meets &= youden >= _LEAST_SHARE_OF_THE_BEST * youden.max()
    meets &= youden > 0
    return float(totals[np.where(meets, youden, -np.inf).argmax()]) if meets.any() else None


def training_totals(data: Dataset, card: PointsCard) -> Floats:
    """Return the total of each distinct row."""
    points = np.array([card.points.get(name, 0) for name in data.features], np.float64)
    return totals_of(data.merged.X, points) + card._offset
