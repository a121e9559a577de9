"""The initialization procedure (Ustun, 2017, Algorithm 9): cuts and a good point, before the solver starts.

CPA on the LP relaxation is slow to find its way from far corners. So it begins with tangents around the least loss.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.optimize import minimize

from slimpyomo.drivers.cuts.lattice import Lattice
from slimpyomo.drivers.cuts.polishing import polish
from slimpyomo.drivers.cuts.sequential_rounding import round_sequentially
from slimpyomo.drivers.cuts.tangents import Touch
from slimpyomo.kernels.arrays import Floats
from slimpyomo.solvers.base import Row

_LP_ROUNDS, _SOLUTIONS_ROUNDED = 30, 6
_MOST_STEPS = 200


def initialize(lattice: Lattice, is_root: bool) -> list[Row]:
    """Return the first cuts. Only at the root does the relaxation's value bound the whole search."""
    tangents = lattice.tangents
    tangents.centre = centre = _least_loss(lattice)
    tangents.hessian = lattice.curvature(centre)
    _round_and_polish(lattice, centre.point)
    polish(lattice, np.clip(0.0, *lattice.reach))
    cuts = [tangents.cut(centre), *tangents.around_centre(lattice.reach)]
    solutions = list(_cpa_on_the_relaxation(lattice, cuts, is_root))  # step I
    for point in solutions[::-1][:_SOLUTIONS_ROUNDED]:  # step II
        _round_and_polish(lattice, point)
    return cuts


def _least_loss(lattice: Lattice) -> Touch:
    """Minimize the loss over the box, with real variables and no constraints."""
    lowest = first = lattice.touch(np.clip(0.0, *lattice.reach))
    size = max(abs(first.loss), 1e-300 + float(np.abs(first.gradient).max()))

    def tamed(point: Floats) -> tuple[float, Floats]:
        """Above the first loss, take a logarithm, so that a steep wall does not wreck a line search."""
        nonlocal lowest
        touch = lattice.touch(np.clip(point, *lattice.reach))
        lowest, excess = min(lowest, touch, key=lambda one: one.loss), (touch.loss - first.loss) / size
        if lattice.search.clock.expired:
            raise StopIteration
        if not np.isfinite(excess):
            return 1e3, point - first.point
        return np.log1p(excess) if excess > 0 else excess, touch.gradient / size / (1 + max(excess, 0))

    options = {"maxiter": _MOST_STEPS, "maxfun": 2 * _MOST_STEPS, "ftol": 1e-13, "gtol": 1e-9}
    with suppress(StopIteration):
        minimize(tamed, first.point, jac=True, method="L-BFGS-B", bounds=lattice.reach.T, options=options)
    return lowest


def _cpa_on_the_relaxation(lattice: Lattice, cuts: list[Row], is_root: bool) -> Iterator[Floats]:
    """Add to `cuts`, and yield the point of each round."""
    search, program = lattice.search, lattice.program()
    for _ in range(_LP_ROUNDS):
        if search.is_over:
            return
        values, bound = program.with_cuts(cuts).minimize(program.cost, lattice.box, False, search.clock.remaining)
        if values is None:
            return
        if is_root:
            search.raise_bound(bound - 1e-6 * abs(bound) - 1e-9 + program.offset)
        yield np.clip(values[lattice.columns], *lattice.reach)
        if not (found := lattice.tangents.at_fraction(values)):
            return
        cuts += found


def _round_and_polish(lattice: Lattice, point: Floats) -> None:
    if not lattice.search.is_over and (rounded := round_sequentially(lattice, point)) is not None:
        polish(lattice, rounded)
