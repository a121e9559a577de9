"""Depth-first branch and bound for the logistic loss: one tree for subsets and points."""

import numpy as np

from slimpyomo.kernels.arithmetic import clip
from slimpyomo.kernels.jit import Flags, Floats, Ints, entry, inner, kernel, variable
from slimpyomo.kernels.lookahead import costliest_to_round, smallest_trees
from slimpyomo.kernels.newton import (
    BOUND,
    MOST_STEPS,
    PLANE,
    STEPS,
    TARGET,
    WORK,
    Fit,
    Scales,
    enter_box,
    is_free,
    new_fit,
    note_target,
    refine,
)
from slimpyomo.kernels.nodes import (
    NOTES,
    SHARE,
    Layout,
    Support,
    branch,
    branch_on_choice,
    copy_node,
    has_room,
    sources_left,
    support_of,
    sweep_work,
)
from slimpyomo.kernels.propagation import HIGH, LOW, Rows, propagate, restrict
from slimpyomo.kernels.strips import Strips, hessian_work, scan_work, strips_of
from slimpyomo.kernels.survivors import branch_on_survivors, cut_near
from slimpyomo.kernels.table import Cells, Table, merge, view_of


@inner
def _covers(features: Ints, layout: Layout, node: Floats, support: Support) -> bool:
    """Say whether every feature that the node may use is among these."""
    count = 0
    for j in features:
        count += j < layout.intercept and node[HIGH, layout.selected + j] > 0
    return count == len(support.possible)


@inner
def _bound_node(
    fit: Fit, strips: Strips, scales: Scales, rows: Rows, layout: Layout, node: Floats, steps: int, is_modelled: bool, halt: Flags
) -> bool:
    """Fit a node, note the fit in it, and return whether it survives.

    The bound is a plane's least value, taken at a corner of the box. Moving a point away from that corner raises
    the plane, so the point can move only as far as the plane stays under the ceiling.
    """
    ceiling, features, is_open = node[HIGH, layout.loss], strips.features, False
    for j in features:
        is_open |= node[LOW, j] < node[HIGH, j]
    enter_box(fit, features, scales, node, node[NOTES])
    is_large = node[NOTES, SHARE] > scales.tune[7]
    accuracy = scales.tune[5] if is_open and not is_large else scales.tune[8] if is_open else 1e-3
    refine(fit, strips, scales, ceiling, accuracy, steps, is_modelled, is_large, halt)
    if fit.figures[BOUND] >= ceiling:
        return False
    note_target(fit, features, node[NOTES])
    room, narrowed = ceiling - fit.figures[BOUND] + 1e-11, False
    for a in range(len(features)):
        j, slope = features[a], scales.least * fit.vectors[PLANE, a]
        reach = np.floor(room / (abs(slope) + 1e-300))
        if reach < node[HIGH, j] - node[LOW, j]:
            narrowed = True
            if slope > 0:
                node[HIGH, j] = node[LOW, j] + reach
            else:
                node[LOW, j] = node[HIGH, j] - reach
    return restrict(rows, node, layout.loss, fit.figures[BOUND], np.inf) and (not narrowed or propagate(rows, node))


@inner
def _still_fits(fit: Fit, features: Ints, scales: Scales, node: Floats) -> bool:
    """Say whether propagation has left the target inside the node, and fixed no point."""
    changes = 0
    for a in range(len(features) - is_free(scales)):
        low, high = node[LOW, features[a]], node[HIGH, features[a]]
        changes += fit.vectors[TARGET, a] < low or fit.vectors[TARGET, a] > high
        changes += low == high and fit.vectors[LOW, a] < fit.vectors[HIGH, a]
    return changes == 0


@kernel
def _branch_on_guess(table: Table, rows: Rows, layout: Layout, support: Support, stack: Floats, top: int) -> int:
    """Branch on the feature or source whose part of the guess varies most."""
    merit, reaches_one = np.empty(layout.intercept), 0
    for j in support.candidates:
        merit[j] = abs(stack[top, NOTES, j]) * table.spread[j]
        reaches_one += abs(stack[top, NOTES, j]) >= 1  # if none does, a single point raises the bound of both children
    return branch_on_choice(rows, layout, support, merit, reaches_one > 0, stack, top)


@entry
def explore(
    table: Table,
    root: Cells,
    whole: Strips,
    scales: Scales,
    layout: Layout,
    rows: Rows,
    stack: Floats,
    top: int,
    budget: float,
) -> tuple[int, bool]:
    """Search the `top` nodes of the stack for about `budget` nanoseconds, by estimates that need no clock.

    `root` and `whole` hold all rows. Returns the number of nodes left, and whether the node just above them is a
    card that may beat the objective row. No card that does is lost: it is that one, or it lies in a node that is left.
    """
    every_feature = whole.features[: layout.intercept]
    cells, merged_on, strips, fit = root, every_feature, whole, new_fit(whole)
    heir = len(stack)  # the nodes from here up descend from the one that `fit` models
    tune, too_wide = scales.tune, 1.0 * layout.intercept
    while has_room(stack, top) and budget > 0 and not table.halt[0]:
        top -= 1
        node = stack[top]
        tune[29] += 1
        heir = heir if top >= heir else len(stack)
        budget -= 10.0 * node.shape[1]
        if not restrict(rows, node, layout.loss, 0.0, np.inf):
            continue
        support = support_of(table, layout, node)
        width = len(support.possible)
        if not _covers(merged_on, layout, node, support):
            cells, merged_on = root, every_feature
        choosing = len(support.candidates) > support.slots
        enumeration = sweep_work(table, support, len(cells.row)) if choosing else np.inf
        is_narrower = width < tune[10] * len(merged_on) and (width < tune[10] * too_wide or len(cells.row) < len(root.row) // 2)
        if is_narrower or (width < len(merged_on) and 1000.0 * len(cells.row) < enumeration < 1e8):
            budget -= 12.0 * len(cells.row)
            tune[30] += len(cells.row)
            cells, merged_on = merge(table, cells, support.possible), support.possible
            too_wide = width if width < too_wide and 2 * len(cells.row) > len(root.row) else too_wide
            enumeration = sweep_work(table, support, len(cells.row)) if choosing else np.inf
        fitting = scan_work(len(cells.row), width * whole.varying) + hessian_work(len(cells.row), width * whole.varying)
        is_fitted, j, is_split, worth = enumeration >= tune[3] * fitting, variable(-1), True, np.inf
        if is_fitted:
            if not _covers(strips.features, layout, node, support):
                strips, fit, heir = whole, new_fit(whole), len(stack)
            if len(cells.row) < tune[11] * len(fit.doubts) or len(fit.hessian) > 2 * len(merged_on) + 20:
                strips = strips_of(view_of(table, cells, merged_on))
                fit, heir = new_fit(strips), len(stack)
                budget -= 2.5 * len(cells.row) * len(merged_on)
                tune[31] += len(cells.row)
            survives = _bound_node(fit, strips, scales, rows, layout, node, variable(MOST_STEPS), top >= heir, table.halt)
            heir = top if fit.figures[STEPS] > 0 and survives else len(stack) if fit.figures[STEPS] > 0 else heir
            budget, fit.figures[WORK] = budget - fit.figures[WORK], 0.0
            tune[34] += not survives
            if not survives:
                continue
            if not _still_fits(fit, strips.features, scales, node):
                top += 1
                continue
            support, worth = support_of(table, layout, node), tune[4]
            if len(support.candidates) <= support.slots:
                j, worth = costliest_to_round(fit, strips.features, scales, node[LOW, layout.selected :]), 0.0
                if j < 0:
                    return top, True
            elif sources_left(layout, node) < 0 and tune[9] > 0:
                j, is_split, size = smallest_trees(fit, strips.features, scales, layout, node)
                worth += tune[12] * clip(1.0 - fit.figures[2 - 1] / node[HIGH, layout.loss], 0.0, 1.0) ** tune[13]
        if enumeration < worth * fitting:
            height, work = branch_on_survivors(table, cells, rows, layout, scales, support, stack, top)
            budget -= work
            tune[32] += 1
            tune[33] += enumeration
            tune[35] += work
            if height >= 0:
                top = height
                continue
        if j < 0:
            height = _branch_on_guess(table, rows, layout, support, stack, top)
        elif is_split:
            cut = cut_near(node, j, node[NOTES, j])
            height = branch(rows, stack, top, j, cut, 0.5 if node[NOTES, j] > cut + 0.5 else -0.5)
        else:
            height = branch(rows, stack, top, layout.selected + j, 0.0, support.slots / (len(support.candidates) + 1))
        if is_fitted and height == top + 2 and not _bound_node(fit, strips, scales, rows, layout, node, variable(0), variable(1) > 0, table.halt):
            copy_node(node, stack[top + 1])
            height -= 1
            tune[36] += 1
        top = height
    return top, False
