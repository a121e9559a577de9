"""Yes/no trials, counted by distinct row and stratum. Hospitals, periods and grades all come down to these."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import Flags
from slimpyomo.errors import InputError

Places = NDArray[np.int64]


class Trials(NamedTuple):
    """The weight of each class, for every distinct row and stratum that have any. They are sorted by stratum."""

    row: Places
    stratum: Places
    positive: Floats
    negative: Floats
    strata: int

    @classmethod
    def of_rows(cls, positive: Floats, negative: Floats) -> "Trials":
        """Put every distinct row in one stratum."""
        return cls(np.arange(len(positive)), np.zeros(len(positive), np.int64), positive, negative, 1)

    @classmethod
    def within_groups(cls, row: Places, group: Places, groups: int, is_positive: Flags, weights: Floats) -> "Trials":
        """Count one trial for each original row, in the stratum of its group."""
        rows, counted = int(row.max()) + 1, weights > 0
        keys, place = np.unique((group * rows + row)[counted], return_inverse=True)
        sums = [np.bincount(place, (weights * side)[counted]).astype(float) for side in (is_positive, ~is_positive)]
        return cls(keys % rows, keys // rows, sums[0], sums[1], groups)

    @classmethod
    def in_stages(cls, row: Places, stages: Iterable[tuple[Flags, Flags | Floats]], weights: Floats) -> "Trials":
        """Count a stratum for each stage, given which rows are positive in it, and how far each is negative."""
        parts = []
        for stratum, sides in enumerate(stages):
            positive, negative = (np.bincount(row, weights * side).astype(float) for side in sides)
            kept = np.flatnonzero(positive + negative)
            parts.append((kept, np.full(len(kept), stratum), positive[kept], negative[kept]))
        rows, strata, positive, negative = map(np.concatenate, zip(*parts, strict=True))
        return cls(rows, strata, positive, negative, len(parts))

    def by_stratum(self) -> Floats:
        """Return the weight of the positives in each stratum, and that of the negatives."""
        return np.array([np.bincount(self.stratum, side, self.strata) for side in (self.positive, self.negative)])

    def by_row(self, rows: int) -> Floats:
        return np.array([np.bincount(self.row, side, rows) for side in (self.positive, self.negative)])

    def mixed(self) -> "Trials":
        """Keep the strata with both classes, renumbered. Any other has no loss, at an endless intercept."""
        is_mixed = self.by_stratum().min(axis=0) > 0
        if not is_mixed.any():
            raise InputError(
                "No stratum or period has rows of both outcomes, so nothing tells one card from another. "
                "Pool the strata, or choose other horizons."
            )
        if is_mixed.all():
            return self
        kept, place = is_mixed[self.stratum], is_mixed.cumsum() - 1
        weights = self.positive[kept], self.negative[kept]
        return Trials(self.row[kept], place[self.stratum[kept]], *weights, int(is_mixed.sum()))

    def with_endless(self, of_mixed: Floats) -> Floats:
        """Add the intercepts of the strata that `mixed` leaves out. One with no rows is as one with no positives."""
        weights = self.by_stratum()
        intercepts = np.where(weights[0] > 0, np.inf, -np.inf)
        intercepts[weights.all(axis=0)] = of_mixed
        return intercepts

    def levelled(self) -> "Trials":
        """Reweight the classes so that every stratum has the same rate, and one intercept can stand in for all.

        At zero points, the loss keeps its slope and each stratum its curvature.
        """
        mixed = self.mixed()
        events, others = mixed.by_stratum()
        rates, rate = (events / (events + others))[mixed.stratum], events.sum() / (events + others).sum()
        return mixed._replace(
            positive=mixed.positive * (1 - rates) / (1 - rate), negative=mixed.negative * rates / rate
        )


def of_grades(row: Places, rank: Places, grades: int, weights: Floats) -> Trials:
    """In the stratum of a grade, the rows that have reached it are positive if they go beyond."""
    return Trials.in_stages(row, ((rank > k, rank == k) for k in range(grades - 1)), weights)
