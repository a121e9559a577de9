"""Branching on a group of features that stand in for each other: either a card has none of them, or it has some.

Dropping one threshold of a column hardly raises a bound, as its neighbours take over. Dropping a range of thresholds
does, and the other child spends a slot on the range. Once all slots are spent, every other feature goes, and ranges are
halved. The same holds for many unrelated features that each matter little, so the groups join up until one holds all.

`groups` has a row for each feature, and then for each group, children before parents. A row holds the column that
counts its selected members, its parent's row or -1, and the span of its members' rows.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import dot
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.cholesky import factorize, solve_lower
from slimpyomo.kernels.compile import inner, kernel, variable
from slimpyomo.kernels.logistic.fit import WORK, Fit
from slimpyomo.kernels.logistic.lookahead import margin_of, shrunken_model, subtree
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.kernels.tree.propagation import HIGH, LOW

COLUMN, PARENT, BEGIN, END = range(4)
_CAUTION = 2.0  # margins: a group that the model says just prunes its child is worth less than one that surely does


@kernel
def _open_members(groups: Ints, node: Floats) -> Ints:
    """Count each group's possible members; and those of the group around it that is owed one, if there is such."""
    counts = np.empty((2, len(groups)), np.int64)
    members, owed = counts[0], counts[1]
    for g in range(len(groups)):
        members[g] = groups[g, BEGIN] == g and node[HIGH, groups[g, COLUMN]] > 0
        owed[g] = node[LOW, groups[g, COLUMN]] > 0
    for g in range(len(groups)):
        if groups[g, PARENT] >= 0:
            members[groups[g, PARENT]] += members[g]
            owed[groups[g, PARENT]] *= node[LOW, groups[g, COLUMN]] == 0
    for g in range(len(groups) - 1, -1, -1):
        is_inside = node[LOW, groups[g, COLUMN]] == 0 and groups[g, PARENT] >= 0
        owed[g] = owed[groups[g, PARENT]] if is_inside else owed[g] * members[g]
    return counts


@inner
def _cost_of_dropping(covariance: Floats, effects: Floats, members: Ints, factor: Floats, scratch: Floats) -> float:
    factorize(covariance, members, factor, variable(0))
    for k in range(len(members)):
        scratch[k] = effects[members[k]]
    solve_lower(factor, scratch[: len(members)], variable(0))
    return 0.5 * dot(scratch[: len(members)], scratch)


@kernel
def best_group(
    fit: Fit, features: Ints, groups: Ints, layout: Layout, node: Floats, possible: int
) -> tuple[int, float]:
    """Return the column of the group whose children promise the least search, and the share of the one that has some.

    The child without the group saves search: the more, the more subsets it holds and the higher its loss.
    The column is -1 if a single feature is best, and no group is owed it.
    """
    loose, effects, roots = shrunken_model(fit)
    count, place = len(loose), np.empty(layout.intercept + 1, np.int64)
    covariance, members, scratch = np.empty((count, count)), np.empty(count, np.int64), np.empty(count)
    for j in range(len(place)):
        place[j] = -1
    for k in range(count):
        place[features[loose[k]]] = k
        for other in range(k + 1):
            covariance[k, other] = covariance[other, k] = dot(roots[k, k:], roots[other, k:])
    counts, margin = _open_members(groups, node), margin_of(fit, node[HIGH, layout.loss])
    best, best_share, most, slots = -1, 0.0, -1.0, node[HIGH, layout.size] - node[LOW, layout.size]
    for g in range(len(groups)):
        column, size, owed, moving = groups[g, COLUMN], counts[0, g], counts[1, g], 0
        without = (1.0 - size / possible) ** slots * (1.0 - size / owed if owed else 1.0)
        if node[LOW, column] > 0 or node[HIGH, column] == 0 or size == 0 or size == owed or without <= most:
            continue
        for single in range(groups[g, BEGIN], groups[g, END]):
            k = place[groups[single, COLUMN] - layout.selected]
            if k >= 0 and node[HIGH, groups[single, COLUMN]] > 0:
                members[moving], moving = k, moving + 1
        cost = _cost_of_dropping(covariance, effects, members[:moving], roots, scratch)
        saving = without * (1.0 - subtree(cost, _CAUTION * margin))
        if saving > most:
            best, best_share, most = column if size > 1 or owed else -1, 1.0 - without, saving
    fit.figures[WORK] += 10.0 * count * count + 100.0 * len(groups)
    return best, best_share
