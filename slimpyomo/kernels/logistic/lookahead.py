"""Choosing where to branch, by what a fit's quadratic model says of the children. It is never used as a bound.

Moving one coefficient by d, while the others adapt, costs d^2 / 2 over its entry on the inverse Hessian's diagonal.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import clip, dot, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.cholesky import factorize, solve_factored, solve_lower
from slimpyomo.kernels.compile import inner, kernel, variable
from slimpyomo.kernels.logistic.fit import PREDICTED, SLOPE, TARGET, WORK, Fit, Scales, is_free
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
def _inverse_roots(fit: Fit, loose: Ints, factor: Floats) -> Floats:
    """Return rows whose products are the inverse Hessian of the loose coefficients, and leave its factor."""
    roots = np.empty((len(loose), len(loose)))
    factorize(fit.hessian, loose, factor, variable(0))
    for k in range(len(loose)):
        fill(roots[k], 0.0)
        roots[k, k] = 1.0
        solve_lower(factor, roots[k], k)
    fit.figures[WORK] += 6.0 * len(loose) ** 2
    return roots


@inner
def _cost_of_unit_move(roots: Floats, k: int) -> float:
    """Return the cost of moving a loose coefficient by one."""
    return 0.5 / dot(roots[k, k:], roots[k, k:])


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
    roots = _inverse_roots(fit, loose, np.empty((len(loose), len(loose))))
    best, highest, k = -1, -1.0, variable(0)
    for a in range(last if is_free(scales) else last + 1):
        point, cost = fit.vectors[TARGET, a], 0.0
        if k < len(loose) and loose[k] == a:
            fraction = point - np.floor(point)
            skips_zero = abs(point) < 1 and a < last and nonzero[features[a]] > 0
            cost = _cost_of_unit_move(roots, k) * (1.0 - point * point if skips_zero else fraction * (1.0 - fraction))
            k += 1
        is_costlier = cost > highest and (a < last or highest < 1e-12)
        if fit.vectors[LOW, a] < fit.vectors[HIGH, a] and (best < 0 or is_costlier):
            best, highest = features[a], cost
    return best


@kernel
def shrunken_model(fit: Fit) -> tuple[Ints, Floats, Floats]:
    """Return the loose coefficients, their values under a slight ridge, and their `_inverse_roots` under it.

    Without it, a column that others can stand in for, such as one level of a category, would never seem to matter.
    """
    hessian, loose = fit.hessian, _loose(fit)
    diagonal, effects, factor = np.empty(len(loose)), np.empty(len(loose)), np.empty((len(loose), len(loose)))
    for k in range(len(loose)):
        a = loose[k]
        diagonal[k] = hessian[a, a]
        ridge = _RIDGE * abs(diagonal[k] - hessian[a, -1] ** 2 / (hessian[-1, -1] + 1e-300))
        hessian[a, a] += ridge
        effects[k] = ridge * fit.vectors[TARGET, a]
    roots = _inverse_roots(fit, loose, factor)
    solve_factored(factor, effects)
    for k in range(len(loose)):
        hessian[loose[k], loose[k]] = diagonal[k]
        effects[k] = fit.vectors[TARGET, -1] * (fit.vectors[TARGET, loose[k]] - effects[k])
    return loose, effects, roots


@inner
def margin_of(fit: Fit, ceiling: float) -> float:
    return clip(ceiling - fit.figures[PREDICTED], 1e-12, 1.0)


@inner
def subtree(cost: float, margin: float) -> float:
    """Guess the size of a child's tree, as a share of its parent's, if its loss is so much higher."""
    left = 1.0 - cost / margin
    return left * left if left > 0 else 0.0


@inner
def _subtrees_by_value(
    point: float, low: float, high: float, unit_cost: float, margin: float, skips_zero: bool
) -> float:
    """Add up the trees that fixing a point would leave."""
    size = 0.0
    for offset in range(-3, 5):
        value = np.floor(point) + offset
        if low <= value <= high and not (skips_zero and value == 0):
            size += subtree(unit_cost * (value - point) ** 2, margin)
    return size


@kernel
def smallest_trees(fit: Fit, features: Ints, scales: Scales, layout: Layout, node: Floats) -> int:
    """While features are left to choose, return the point or `selected` whose children promise the least search."""
    (loose, effects, shrunken), margin = shrunken_model(fit), margin_of(fit, node[HIGH, layout.loss])
    roots = shrunken if is_free(scales) else _inverse_roots(fit, loose, np.empty(shrunken.shape))
    best, least = -1, np.inf
    for k in range(len(loose)):
        a, j = loose[k], features[loose[k]]
        is_intercept, point, size = j == layout.intercept, fit.vectors[TARGET, a], np.inf
        is_settled = is_intercept or node[LOW, layout.selected + j] > 0
        per_point = _cost_of_unit_move(roots, k) * fit.vectors[TARGET, -1] ** 2
        low, high = fit.vectors[LOW, a], fit.vectors[HIGH, a]
        is_integer = is_settled and point == np.floor(point) and point != 0
        if not is_free(scales) and not is_integer and 16 * per_point > margin:  # else too many values stay open
            size = _subtrees_by_value(point, low, high, per_point, margin, not is_intercept)
        if not is_settled:
            dropping = _cost_of_unit_move(shrunken, k) * effects[k] * effects[k]
            size = subtree(dropping, margin) + _WITH_ONE_SLOT_LESS * (size if size < 1 else 1.0)
        if size < least:
            best, least = j if is_settled else layout.selected + j, size
    return best
