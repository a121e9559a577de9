"""Local search for the 0-1 loss: exact line searches, then annealing with single, pair and swap moves.

A histogram holds, for each track, what it gains as the intercept passes each value. A move updates only
the rows that have the moved feature, and the best intercept is then a short scan.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from slimpyomo.kernels.arithmetic import clip, copy, fill
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import entry, inner, kernel, variable
from slimpyomo.kernels.tree.nodes import Layout, copy_node
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, other_costs, propagate
from slimpyomo.kernels.tree.table import Table
from slimpyomo.kernels.zero_one.zones import Tracks, crossing

_WINDOW = 192
_PENALTY = 4.0
_MOST_PASSES = 4


class Landscape(NamedTuple):
    """The features by their non-zero entries, and the tracks by what each threshold adds to them."""

    start: Ints
    row: Ints
    value: Floats
    thresholds: Floats
    jumps: Floats  # by threshold, track and row
    base: Floats  # by track: its sum with every row in the lowest zone, less its cap
    halt: Flags

    @classmethod
    def build(cls, table: Table, tracks: Tracks) -> "Landscape":
        entries = sparse.csr_array(table.columns)
        jumps = np.diff(tracks.costs, axis=1).transpose(1, 0, 2).copy()
        base = tracks.costs[:, 0].sum(axis=1) - np.append(-tracks.floor, tracks.caps[1:])
        start, row = entries.indptr.astype(np.int64), entries.indices.astype(np.int64)
        return cls(start, row, entries.data, tracks.thresholds, jumps, base, table.halt)


class _Walk(NamedTuple):
    points: Floats
    totals: Floats
    histogram: Floats  # by track, over the intercepts from `first`
    saved: Floats
    values: Floats  # by intercept
    best: Floats
    box: Floats
    state: Floats  # at the places below


_FIRST, _VALUE, _BEST_VALUE, _COSTS = 0, 1, 2, 3


@inner
def _rebuild(land: Landscape, walk: _Walk, root: Floats) -> None:
    """Count the histogram afresh, in a window around the current intercept."""
    b, width = len(walk.points) - 1, len(walk.values)
    walk.state[_FIRST] = first = clip(walk.points[b] - width // 2, root[LOW, b], root[HIGH, b] + 1.0 - width)
    fill(walk.totals, 0.0)
    for j in range(b):
        _shift_totals(land, walk.totals, j, walk.points[j])
    for track in range(len(land.base)):
        fill(walk.histogram[track], 0.0)
        for t in range(len(land.thresholds)):
            for i in range(len(walk.totals)):
                place = crossing(land.thresholds[t], walk.totals[i], first, width)
                walk.histogram[track, place] += land.jumps[t, track, i]


@inner
def _shift_totals(land: Landscape, totals: Floats, j: int, step: float) -> None:
    if step != 0:
        for k in range(land.start[j], land.start[j + 1]):
            totals[np.uint64(land.row[k])] += step * land.value[k]


@inner
def _shift(land: Landscape, walk: _Walk, j: int, step: float) -> None:
    first, width, totals = walk.state[_FIRST], len(walk.values), walk.totals
    for t in range(len(land.thresholds) if step != 0 else 0):
        for track in range(len(land.base)):
            threshold, jumps, histogram = land.thresholds[t], land.jumps[t, track], walk.histogram[track]
            for k in range(land.start[j], land.start[j + 1]):
                i = np.uint64(land.row[k])
                histogram[np.uint64(crossing(threshold, totals[i], first, width))] -= jumps[i]
                histogram[np.uint64(crossing(threshold, totals[i] + step * land.value[k], first, width))] += jumps[i]
    _shift_totals(land, totals, j, step)
    walk.points[j] += step


@inner
def _best_intercept(land: Landscape, walk: _Walk, low: float, high: float) -> tuple[float, float]:
    """Return the least loss plus penalties over the intercepts from low to high, and where it is."""
    fill(walk.values, 0.0)
    for track in range(len(land.base)):
        level = land.base[track]
        for k in range(len(walk.values)):
            level += walk.histogram[track, k]
            walk.values[k] += level if track == 0 else _PENALTY * level + 1e-6 if level > 0 else 0.0
    least, intercept = np.inf, low
    for k in range(len(walk.values)):
        if walk.values[k] < least and low <= walk.state[_FIRST] + k <= high:
            least, intercept = walk.values[k], walk.state[_FIRST] + k
    return least, intercept


@inner
def _within_caps(land: Landscape, walk: _Walk) -> bool:
    for track in range(1, len(land.base)):
        level = land.base[track]
        for k in range(int(walk.points[-1] - walk.state[_FIRST]) + 1):
            level += walk.histogram[track, k]
        if level > 0:
            return False
    return True


@kernel
def _try_move(
    land: Landscape,
    constraints: Constraints,
    layout: Layout,
    root: Floats,
    walk: _Walk,
    move: tuple[int, float, int, float],
    slack: float,
) -> bool:
    """Add a step to each of two points. Keep that if it is feasible, and the value rises by less than `slack`."""
    j, step, k, other_step = move
    state, b, saving = walk.state, layout.intercept, 0.0
    for feature, change in ((j, step), (k, other_step)):
        if not root[LOW, feature] <= walk.points[feature] + change <= root[HIGH, feature]:
            return False
        if change != 0 and walk.points[feature] + change == 0:
            saving = state[_COSTS]
    copy_node(walk.saved, walk.histogram)
    _shift(land, walk, j, step)
    _shift(land, walk, k, other_step)
    if _best_intercept(land, walk, -np.inf, np.inf)[0] + state[_COSTS] - saving < state[_VALUE] + slack:
        copy_node(walk.box, root)
        copy(walk.box[LOW, :b], walk.points)
        copy(walk.box[HIGH, :b], walk.points)
        if propagate(constraints, walk.box):
            loss, intercept = _best_intercept(land, walk, walk.box[LOW, b], walk.box[HIGH, b])
            costs = other_costs(constraints, walk.box, layout.loss)
            if loss + costs < state[_VALUE] + slack:
                state[_VALUE], state[_COSTS], walk.points[b] = loss + costs, costs, intercept
                if state[_VALUE] < state[_BEST_VALUE] - 1e-12 and _within_caps(land, walk):
                    state[_BEST_VALUE] = state[_VALUE]
                    copy(walk.best, walk.points)
                if len(walk.values) == _WINDOW and abs(intercept - state[_FIRST] - _WINDOW // 2) > _WINDOW // 3:
                    _rebuild(land, walk, root)
                return True
    copy_node(walk.histogram, walk.saved)
    for feature, change in ((j, step), (k, other_step)):
        _shift_totals(land, walk.totals, feature, -change)
        walk.points[feature] -= change
    return False


@inner
def _sort_by_use(points: Floats, order: Ints) -> int:
    """List the features with points first, and return their number."""
    used, unused = 0, len(order)
    for j in range(len(order)):
        if points[j] != 0:
            order[used] = j
            used += 1
        else:
            unused -= 1
            order[unused] = j
    return used


@inner
def _random_move(
    points: Floats, root: Floats, order: Ints, used: int, most: float, draws: Floats
) -> tuple[int, float, int, float]:
    kind, sign = draws[0], 1.0 if draws[3] < 0.5 else -1.0
    j, k = order[int(draws[1] * used)], order[int(draws[2] * used)]
    if used == 0 or (kind < 0.35 and used < len(order)):
        k = order[used + int(draws[2] * (len(order) - used))]
        size = np.ceil(draws[4] * draws[4] * (root[HIGH, k] - root[LOW, k]) / 2)
        swaps = used > 0 and (used >= most or kind < 0.15)
        value = sign * (abs(points[j]) if swaps and draws[5] < 0.5 else size)
        value = value if root[LOW, k] <= value <= root[HIGH, k] else -value
        return j, -points[j] if swaps else 0.0, k, value
    step = sign * (1.0 if draws[4] < 0.75 else 2.0 if draws[4] < 0.9 else np.ceil(draws[5] * abs(points[j])))
    if kind < 0.65 or j == k:
        return j, -points[j] if kind > 0.63 else step, k, 0.0
    if kind > 0.97:
        return j, points[k] - points[j], k, points[j] - points[k]
    return j, step, k, 1.0 if draws[5] < 0.5 else -1.0


@entry
def improve(
    land: Landscape, constraints: Constraints, layout: Layout, root: Floats, card: Floats, draws: Floats, slacks: Floats
) -> float:
    """Replace a card by the best one met on a walk from it, and return that one's objective, or infinity.

    Move m is drawn from row m of `draws`, and may worsen the value by slacks[m]. With no moves, the walk is
    coordinate descent: each point in turn tries every value in its range.
    """
    b, most = layout.intercept, root[HIGH, layout.size]
    width = int(clip(root[HIGH, b] - root[LOW, b] + 1.0, 1.0, 1.0 * _WINDOW))
    shape = (len(land.base), width + 1)
    walk = _Walk(
        np.empty(b + 1), np.empty(land.jumps.shape[2]), np.empty(shape), np.empty(shape), np.empty(width),
        card, np.empty(root.shape), np.empty(4),
    )  # fmt: skip
    copy(walk.points, card)
    walk.state[_VALUE], walk.state[_BEST_VALUE], walk.state[_COSTS] = np.inf, np.inf, 0.0
    _rebuild(land, walk, root)
    order, still = np.empty(b, np.int64), variable(0)
    _try_move(land, constraints, layout, root, walk, (still, 0.0, still, 0.0), 0.0)
    used = _sort_by_use(walk.points, order)
    for _ in range(_MOST_PASSES if len(draws) == 0 else 0):
        before = walk.state[_VALUE]
        for j in range(b):
            for value in range(int(root[LOW, j]), int(root[HIGH, j]) + 1):
                may_move = (walk.points[j] != 0 or used < most) and not land.halt[0]
                if may_move and _try_move(
                    land, constraints, layout, root, walk, (j, value - walk.points[j], j, 0.0), -1e-12
                ):
                    used = _sort_by_use(walk.points, order)
        if not walk.state[_VALUE] < before:
            break
    for m in range(len(draws)):
        if land.halt[0]:
            break
        if _try_move(
            land,
            constraints,
            layout,
            root,
            walk,
            _random_move(walk.points, root, order, used, most, draws[m]),
            slacks[m],
        ):
            used = _sort_by_use(walk.points, order)
    return float(walk.state[_BEST_VALUE])
