"""Chained updates (Ustun, 2017, Algorithm 8): bounds on the objective tighten the loss and the size, and so on in turn.

That is bound propagation with the objective as one more constraint, so it serves any objective and any constraints.
"""

import math

import numpy as np

from slimpyomo.drivers.core.search import Search
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW, propagate
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.program import Program


def chained_updates(program: Program, box: Floats, least: float, most: float) -> Floats | None:
    """Return the part of a box whose objective can lie between two values, or None if there is none."""
    box, constraints = box.copy(), program.constraints.with_objective(most - program.offset, least - program.offset)
    return box if propagate(constraints, box) else None


def ends_of_the_objective(search: Search) -> tuple[float, float]:
    """Return the search's bounds, so loosened that its best point stays inside: a solver that loses it is caught."""
    if search.bound == math.inf:
        return -math.inf, math.inf
    return search.bound - 1e-4 * abs(search.bound) - 1e-6, search.objective + 1e-4 * abs(search.objective) + 1e-6


def broken_bounds(box: Floats, values: Floats, columns: Ints) -> list[Row]:
    """Return, as cuts, the bounds of some columns that a solution breaks."""
    return [
        Row(np.array([column]), np.array([sign]), sign * box[side, column])
        for side, sign in ((LOW, 1.0), (HIGH, -1.0))
        for column in columns[sign * (box[side, columns] - values[columns]) > 1e-6].tolist()
    ]
