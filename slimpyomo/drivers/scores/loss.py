"""A score's loss as one object. The search uses it without asking which it is."""

import math
from functools import cached_property
from typing import ClassVar

import numpy as np

from slimpyomo.data.dataset import Dataset
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.table import Table
from slimpyomo.models.parts.domains import total_ranges, totals_of
from slimpyomo.models.parts.formulation import ScoreFormulation


class Loss:
    """A formulation's loss on its data: the value at a card, bounds over a box, and the rows as kernels read them."""

    # The name of the constraint that ties `loss` to the cards, if the search needs it.
    counting_constraint: ClassVar[str | None] = None
    is_searched_to_zero: ClassVar[bool] = False  # whether ties are broken by a price, and not by a second search

    def __init__(self, formulation: ScoreFormulation, data: Dataset) -> None:
        self.formulation, self.data = formulation, data
        self._last: tuple[bytes | None, tuple[float, float]] = None, (math.inf, 0.0)

    @cached_property
    def table(self) -> Table:
        """The distinct rows, in the data's order, which the indicators follow."""
        rows, total_weight = self.data.merged, self.data.sample_weight.sum()
        return Table.build(rows.X.T, rows.positive / total_weight, rows.negative / total_weight)

    def scores(self, points: Floats) -> Floats:
        """Return total + intercept for each distinct row."""
        return totals_of(self.data.merged.X, points[:-1]) + points[-1]

    def value(self, points: Floats) -> float:
        """Return the loss of a card as the objective holds it, with any penalty."""
        return sum(self.parts(points))

    def parts(self, points: Floats) -> tuple[float, float]:
        """Return the plain loss of a card, and its penalty."""
        if (key := points.tobytes()) != self._last[0]:
            loss, scale = self.formulation.least_loss(self.data, self.scores(points), points[:-1])
            self._last = key, (loss, self.formulation.penalty(points[:-1], scale))
        return self._last[1]

    def bounds(self, box: Floats, most_features: int) -> tuple[float, float]:
        """Return the least and the greatest loss over a box of points and intercept (Proposition 6.7)."""
        totals = total_ranges(self.data.merged.X, box[:, :-1].T, most_features)
        least, greatest = self.formulation.loss_bounds(self.data, *(totals + box[:, [-1]]))
        return least, greatest + self.formulation.penalty(np.abs(box[:, :-1]).max(axis=0), self.formulation.scale)
