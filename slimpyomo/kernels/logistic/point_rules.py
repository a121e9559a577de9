"""What the model says of each feature's points alone: the values that it allows, and a cost on their size."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import inner, kernel
from slimpyomo.kernels.tree.nodes import Layout, Support, prices_of, room_for_loss
from slimpyomo.kernels.tree.propagation import LOW, Constraints


class PointRules(NamedTuple):
    """In units of loss, the variables that carry the cost of the points rise by at least c |p| above the root.

    An integer with 1 <= |p| <= M has c |p| >= (c - b) + b p^2 for any b up to c / (M + 1): the difference is concave,
    and not negative at either end. So the cost is at least a price on each selected feature, plus a ridge.
    """

    nearest: Floats  # by side, feature and value from `first` on: the nearest allowed value inwards. Empty if all are.
    first: float
    prices: Floats  # by feature: c - b. Empty if there is no such cost.
    ridge: float  # 2 b, on the points times a fixed scale
    carriers: Floats  # two rows, by column: its cost in units of loss if it is a carrier, and its root's lower bound

    @classmethod
    def none(cls) -> "PointRules":
        return cls(np.zeros((2, 0, 0)), 0.0, np.zeros(0), 0.0, np.zeros((2, 0)))


@inner
def allowed_end(rules: PointRules, side: int, j: int, value: float) -> float:
    """Move the LOW end of a feature's range up, or the HIGH end down, to a value that is allowed."""
    place = value - rules.first
    is_listed = j < rules.nearest.shape[1] and 0 <= place < rules.nearest.shape[2]
    return float(rules.nearest[side, j, int(place)]) if is_listed else value


@kernel
def prices_and_room(
    rules: PointRules, constraints: Constraints, layout: Layout, support: Support, node: Floats
) -> tuple[Floats, float]:
    """Return the candidates' prices, and the room for them, the loss and the rules' ridge together."""
    prices, room = prices_of(constraints, layout, support, node), room_for_loss(constraints, layout, node)
    if len(rules.prices):
        for column in range(rules.carriers.shape[1]):
            if rules.carriers[0, column] > 0:
                room += rules.carriers[0, column] * (node[LOW, column] - rules.carriers[1, column])
        for j in support.forced:
            room -= rules.prices[j]
        for c in range(len(prices)):
            prices[c] += rules.prices[support.candidates[c]]
    return prices, room
