"""Depth-first branch and bound for the 0-1 loss: cell bounds on subsets, then a direct search of the points."""

import numpy as np

from slimpyomo.kernels.arithmetic import clip, dot
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import entry, inner, kernel, variable
from slimpyomo.kernels.tree.nodes import (
    NOTES,
    Layout,
    Support,
    branch,
    branch_on_choice,
    branch_on_sets,
    has_room,
    longest_sweep,
    prices_of,
    room_for_loss,
    support_of,
    sweep_work,
    units_to_pack,
)
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, restrict
from slimpyomo.kernels.tree.sweep import sweep
from slimpyomo.kernels.tree.table import Table, View, view_of
from slimpyomo.kernels.zero_one.functions import MOST_FEATURES, least_over_functions
from slimpyomo.kernels.zero_one.zones import Merged, Tracks, corner_of, merge_tracks, scan_intercepts, total_ranges

_WIDEST_SCAN = 4096


@kernel
def _in_card_order(layout: Layout, node: Floats) -> Ints:
    features, count = np.empty(layout.intercept, np.int64), 0
    for j in range(layout.intercept):
        features[count] = j
        count += node[HIGH, layout.selected + j] > 0
    return features[:count]


@inner
def _same_features(a: Ints, b: Ints) -> bool:
    if len(a) != len(b):
        return False
    differences = 0
    for k in range(len(a)):
        differences += a[k] != b[k]
    return differences == 0


@kernel
def _bound_box(
    constraints: Constraints, layout: Layout, tracks: Tracks, merged: Merged, view: View, node: Floats
) -> bool:
    """Bound a box of points at every intercept, keep the intercepts that may do, and note the best as a guess.

    Beyond the intercepts at which some cell changes zone, nothing changes, so the scan's ends stand for them.
    """
    totals, b = np.empty((2, len(view.positive))), layout.intercept
    total_ranges(view, node, totals)
    least, greatest = np.inf, -np.inf
    for i in range(totals.shape[1]):
        least = totals[LOW, i] if totals[LOW, i] < least else least
        greatest = totals[HIGH, i] if totals[HIGH, i] > greatest else greatest
    first = clip(np.floor(tracks.thresholds[0] - greatest), node[LOW, b], node[HIGH, b])
    last = clip(np.floor(tracks.thresholds[-1] - least) + 1.0, node[LOW, b], node[HIGH, b])
    if last - first >= _WIDEST_SCAN:
        node[NOTES, b] = np.nan
        return True
    sums = np.empty((len(merged.costs), int(last - first) + 2))
    scan_intercepts(tracks.thresholds, merged.costs[: len(sums) - (merged.relief == 0)], totals, first, sums)
    bound, low, high = np.inf, np.inf, -np.inf
    for k in range(sums.shape[1] - 1):
        relaxed = sums[-1, k] - merged.relief if merged.relief != 0 else 0.0
        loss = tracks.floor + (sums[0, k] if sums[0, k] > relaxed else relaxed) - 1e-13
        for track in range(1, len(tracks.caps)):
            loss = loss if sums[track, k] <= tracks.caps[track] else np.inf
        if loss <= node[HIGH, layout.loss] and loss < np.inf:
            low, high = first + k if low == np.inf else low, first + k
            if loss < bound:
                bound, node[NOTES, b] = loss, first + k
    low, high = -np.inf if low == first else low, np.inf if high == last else high
    return (
        bound < np.inf
        and restrict(constraints, node, layout.loss, bound, np.inf)
        and restrict(constraints, node, b, low, high)
    )


@inner
def _widest(table: Table, view: View, node: Floats) -> int:
    """Return the open point whose range moves the totals most, or -1."""
    best, widest = -1, 0.0
    for j in view.features[:-1]:
        reach = (node[HIGH, j] - node[LOW, j]) * (table.spread[j] + 1e-9)
        if reach > widest:
            best, widest = j, reach
    return best


@kernel
def _branch_on_subsets(
    table: Table,
    constraints: Constraints,
    layout: Layout,
    support: Support,
    tracks: Tracks,
    merged: Merged,
    stack: Floats,
    top: int,
) -> tuple[int, float]:
    """Replace the node by the subsets that a sweep keeps. Return the new height, or -1 if it cannot, and the work."""
    prices, room = prices_of(constraints, layout, support, stack[top]), room_for_loss(constraints, layout, stack[top])
    ceiling = room - tracks.floor + dot(tracks.prices, tracks.caps)
    survivors = sweep(
        table,
        merged.cells,
        support.forced,
        support.candidates,
        support.slots,
        layout.earlier_twin,
        corner_of(tracks, min(room - tracks.floor, 1e100)),
        prices,
        ceiling,
        variable(0) > 0,
        0.0,
        units_to_pack(table, support, len(merged.cells.row), tracks.units),
    )
    height = branch_on_sets(constraints, layout, support, survivors, stack, top) if survivors.complete else -1
    return height, survivors.work


@entry
def explore(
    table: Table,
    root: Ints,
    tracks: Tracks,
    merit: Floats,
    layout: Layout,
    constraints: Constraints,
    stack: Floats,
    top: int,
    budget: float,
) -> tuple[int, bool, float]:
    """Search the `top` nodes of the stack, on the same terms as the logistic tree."""
    merged_on = _in_card_order(layout, stack[0])
    merged = merge_tracks(table, tracks, root, merged_on)
    view, is_viewed, least = view_of(table, merged.cells, merged_on[:0]), False, 0.0
    while has_room(stack, top) and budget > 0 and not table.halt[0]:
        top -= 1
        node, b = stack[top], layout.intercept
        budget -= 10.0 * node.shape[1]
        if not _same_features(merged_on, _in_card_order(layout, node)):
            merged_on, is_viewed = _in_card_order(layout, node), False
            merged = merge_tracks(table, tracks, root, merged_on)
            budget -= 5.0 * tracks.costs.size + 40.0 * (len(tracks.caps) - 1) * len(merged.cells.row)
        if not restrict(constraints, node, layout.loss, tracks.floor + merged.bound, np.inf):
            continue
        support = support_of(table, layout, node)
        if len(support.candidates) > 0:
            work, height = sweep_work(table, support, len(merged.cells.row), table.unit * (tracks.units[0] > 0)), -1
            if work < longest_sweep(len(merged.cells.row), support):
                height, work = _branch_on_subsets(table, constraints, layout, support, tracks, merged, stack, top)
                budget -= work
            top = height if height >= 0 else branch_on_choice(constraints, layout, support, merit, True, stack, top)
            continue
        if not is_viewed:
            view, is_viewed = view_of(table, merged.cells, merged_on), True
            least = tracks.floor + least_over_functions(table, tracks, merged, merged_on)
            budget -= 3.0 * len(tracks.functions) * (len(merged_on) == MOST_FEATURES)
        if not (least < np.inf and restrict(constraints, node, layout.loss, least, np.inf)):
            continue
        budget -= 1000.0 + len(view.positive) * (2.0 * len(merged_on) + 6.0 * tracks.costs.size / len(root))
        column = _widest(table, view, node)
        if not _bound_box(constraints, layout, tracks, merged, view, node):
            continue
        is_scanned = node[NOTES, b] == node[NOTES, b]
        if column < 0 and node[LOW, b] == node[HIGH, b]:
            return top, True, budget
        column = b if column < 0 or not is_scanned else column
        if node[LOW, column] == node[HIGH, column]:
            top += 1
            continue
        split = np.floor((node[LOW, column] + node[HIGH, column]) / 2)
        if column == b and is_scanned:
            split = clip(node[NOTES, b], node[LOW, b], node[HIGH, b] - 1.0)
        top = branch(constraints, stack, top, column, split, 0.5 if node[NOTES, column] > split else -0.5)
    return top, False, budget
