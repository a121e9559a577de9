"""Choosing where to branch, by what a fit's quadratic model says of the children. It is never used as a bound.

Moving one coefficient by d, while the others adapt, costs d^2 / 2 over its entry on the inverse Hessian's diagonal.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import clip, dot, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.cholesky import factorize, solve_factored, solve_lower
from slimpyomo.kernels.compile import inline, inner, kernel, variable
from slimpyomo.kernels.logistic.newton import PREDICTED, SLOPE, TARGET, WORK, Fit, Scales, is_free
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.kernels.tree.propagation import HIGH, LOW

_RIDGE = 0.02
_WITH_ONE_SLOT_LESS = 0.15  # the usual size of a tree, as a share of one that may select a feature more


@kernel
def _loose(fit: Fit) -> Ints:
    """List the points that the model can move, but for those that their slope holds at zero."""
    v, loose, count = fit.vectors, np.empty(len(fit.hessian), np.int64), 0
    for a in range(len(loose)):
        loose[count] = a
        count += v[LOW, a] < v[HIGH, a] and fit.hessian[a, a] > 0 and (v[TARGET, a] != 0 or v[SLOPE, a] == 0)
    return loose[:count]


@kernel
def _stiffness(fit: Fit, loose: Ints, factor: Floats) -> Floats:
    """Return the cost of moving each loose coefficient by one, and leave the Hessian's factor."""
    stiffness, unit = np.empty(len(loose)), np.empty(len(loose))
    factorize(fit.hessian, loose, factor, variable(0))
    for k in range(len(loose)):
        fill(unit, 0.0)
        unit[k] = 1.0
        solve_lower(factor, unit, k)
        stiffness[k] = 0.5 / dot(unit, unit)
    fit.figures[WORK] += 6.0 * len(loose) ** 2
    return stiffness


@inner
def _anchor(fit: Fit) -> int:
    """Return the point to fix first under a free scale, whose multiples would undo any other split; or -1."""
    v, best, highest = fit.vectors, -1, 0.0
    for a in range(len(fit.hessian) - 1):
        point = v[TARGET, a]
        if point != 0 and v[LOW, a] == v[HIGH, a]:
            return -1
        strength = point * point * (fit.hessian[a, a] + 1e-30)
        if point == v[HIGH if point > 0 else LOW, a] and strength > highest:
            best, highest = a, strength
    return best


@kernel
def costliest_to_round(fit: Fit, features: Ints, scales: Scales, nonzero: Floats) -> int:
    """Return the open point whose two roundings cost most, the intercept last, or -1 if none is open."""
    anchor = _anchor(fit) if is_free(scales) else -1
    if anchor >= 0:
        return variable(features[anchor])
    loose, last = _loose(fit), len(features) - 1
    stiffness = _stiffness(fit, loose, np.empty((len(loose), len(loose))))
    best, highest, k = -1, -1.0, 0
    for a in range(last if is_free(scales) else last + 1):
        point, cost = fit.vectors[TARGET, a], 0.0
        if k < len(loose) and loose[k] == a:
            fraction = point - np.floor(point)
            skips_zero = abs(point) < 1 and a < last and nonzero[features[a]] > 0
            cost = stiffness[k] * (1.0 - point * point if skips_zero else fraction * (1.0 - fraction))
            k += 1
        is_costlier = cost > highest and (a < last or highest < 1e-12)
        if fit.vectors[LOW, a] < fit.vectors[HIGH, a] and (best < 0 or is_costlier):
            best, highest = features[a], cost
    return best


@kernel
def _costs_of_dropping(fit: Fit, loose: Ints, factor: Floats) -> Floats:
    """Return what setting each loose coefficient to zero costs under a slight ridge.

    Without it, a column that others can stand in for, such as one level of a category, would never seem to matter.
    """
    hessian, count = fit.hessian, len(loose)
    diagonal, shrinkage = np.empty(count), np.empty(count)
    for k in range(count):
        a = loose[k]
        diagonal[k] = hessian[a, a]
        ridge = _RIDGE * abs(diagonal[k] - hessian[a, -1] ** 2 / (hessian[-1, -1] + 1e-300))
        hessian[a, a] += ridge
        shrinkage[k] = ridge * fit.vectors[TARGET, a]
    costs = _stiffness(fit, loose, factor)
    solve_factored(factor, shrinkage)
    for k in range(count):
        hessian[loose[k], loose[k]] = diagonal[k]
        costs[k] *= (fit.vectors[TARGET, -1] * (fit.vectors[TARGET, loose[k]] - shrinkage[k])) ** 2
    return costs


@inline
def _subtree(cost: float, margin: float) -> float:
    """Guess the size of a child's tree, as a share of its parent's, if its loss is so much higher."""
    left = 1.0 - cost / margin
    return left * left if left > 0 else 0.0


@inner
def _subtrees_by_value(
    point: float, low: float, high: float, stiffness: float, margin: float, skips_zero: bool
) -> float:
    """Add up the trees that fixing a point would leave."""
    size = 0.0
    for offset in range(-3, 5):
        value = np.floor(point) + offset
        if low <= value <= high and not (skips_zero and value == 0):
            size += _subtree(stiffness * (value - point) ** 2, margin)
    return size


@kernel
def smallest_trees(fit: Fit, features: Ints, scales: Scales, layout: Layout, node: Floats) -> tuple[int, bool]:
    """While features are left to choose, return the one whose children promise the least search, or -1.

    Also say whether to split its points, and not to branch on whether it is selected.
    """
    loose, margin = _loose(fit), clip(node[HIGH, layout.loss] - fit.figures[PREDICTED], 1e-12, 1.0)
    factor = np.empty((len(loose), len(loose)))
    dropping = _costs_of_dropping(fit, loose, factor)
    stiffness = dropping if is_free(scales) else _stiffness(fit, loose, factor)
    best, is_split, least = -1, False, np.inf
    for k in range(len(loose)):
        a, j = loose[k], features[loose[k]]
        is_intercept, point, size = j == layout.intercept, fit.vectors[TARGET, a], np.inf
        is_settled = is_intercept or node[LOW, layout.selected + j] > 0
        per_point, low, high = stiffness[k] * fit.vectors[TARGET, -1] ** 2, fit.vectors[LOW, a], fit.vectors[HIGH, a]
        is_whole = is_settled and point == np.floor(point) and point != 0
        if not is_free(scales) and not is_whole and 16 * per_point > margin:  # else too many values stay open
            size = _subtrees_by_value(point, low, high, per_point, margin, not is_intercept)
        if not is_settled:
            size = _subtree(dropping[k], margin) + _WITH_ONE_SLOT_LESS * (size if size < 1 else 1.0)
        if size < least:
            best, is_split, least = j, is_settled, size
    return best, is_split
