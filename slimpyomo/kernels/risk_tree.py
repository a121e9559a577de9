"""Depth-first branch and bound for the logistic loss: one tree for subsets and points."""

import numpy as np

from slimpyomo.kernels.jit import Flags, Floats, Ints, entry, inner, kernel, variable
from slimpyomo.kernels.lookahead import costliest_to_round, smallest_trees
from slimpyomo.kernels.newton import (
    BOUND,
    MOST_STEPS,
    PREDICTED,
    WORK,
    Fit,
    Scales,
    enter_box,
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
from slimpyomo.kernels.strips import Strips, step_work, strips_of
from slimpyomo.kernels.survivors import branch_on_survivors, cut_near
from slimpyomo.kernels.table import Cells, Table, merge, view_of


@inner
def _covers(features: Ints, layout: Layout, node: Floats, support: Support) -> bool:
    """Say whether every feature that the node may use is among these."""
    count = 0
    for j in features:
        count += j < layout.intercept and node[HIGH, layout.selected + j] > 0
    return count == len(support.possible)


@kernel
def _bound_node(
    fit: Fit, scales: Scales, rows: Rows, layout: Layout, node: Floats, steps: int, is_modelled: bool, halt: Flags
) -> bool:
    """Fit a node, note the fit in it, and return whether it survives.

    The bound is a plane's least value, taken at a corner of the box. Moving a point away from that corner raises
    the plane, so the point can move only as far as the plane stays under the ceiling.
    """
    ceiling, features = node[HIGH, layout.loss], fit.strips.features
    is_open = False
    for j in features:
        is_open |= node[LOW, j] < node[HIGH, j]
    enter_box(fit, scales, node, node[NOTES])
    is_large = node[NOTES, SHARE] > scales.tune[7]
    refine(
        fit,
        scales,
        ceiling,
        scales.tune[5] if is_open and not is_large else scales.tune[8] if is_open else 1e-3,
        steps,
        is_modelled,
        is_large,
        halt,
    )
    if fit.figures[BOUND] >= ceiling:
        return False
    note_target(fit, node[NOTES])
    room, narrowed = ceiling - fit.figures[BOUND] + 1e-11, False
    for a in range(len(features)):
        j, reach = features[a], np.floor(room / (scales.least * abs(fit.plane[a]) + 1e-300))
        if reach < node[HIGH, j] - node[LOW, j]:
            narrowed = True
            if fit.plane[a] > 0:
                node[HIGH, j] = node[LOW, j] + reach
            else:
                node[LOW, j] = node[HIGH, j] - reach
    return restrict(rows, node, layout.loss, fit.figures[BOUND], np.inf) and (not narrowed or propagate(rows, node))


@inner
def _is_same_box(fit: Fit, scales: Scales, node: Floats) -> bool:
    features, changes = fit.strips.features, 0
    for a in range(len(features) - (scales.least < scales.most)):
        j = features[a]
        was_open = fit.box[LOW, a] < fit.box[HIGH, a]
        changes += not node[LOW, j] <= fit.target[a] <= node[HIGH, j]
        if node[LOW, j] == node[HIGH, j] and was_open:
            changes += 1
    return changes == 0


@kernel
def _branch_by_fit(
    table: Table, rows: Rows, layout: Layout, scales: Scales, fit: Fit, support: Support, stack: Floats, top: int
) -> int:
    """Replace the node at `top`, which `fit` has just bounded, by two children. Return the new height, or -1 at a card."""
    node, j, is_split = stack[top], variable(-1), True
    if len(support.candidates) <= support.slots:
        j = costliest_to_round(fit, scales, node[LOW, layout.selected :])
        if j < 0:
            return -1
    elif sources_left(layout, node) < 0 and scales.tune[9] > 0:
        margin = node[HIGH, layout.loss] - fit.figures[PREDICTED]
        j, is_split = smallest_trees(fit, scales, layout, node, clip_margin(margin))
    if j < 0:
        merit, reaches_one = np.empty(layout.intercept), 0
        for c in support.candidates:
            merit[c] = abs(node[NOTES, c]) * table.spread[c]
            reaches_one += abs(node[NOTES, c]) >= 1  # if none does, a single point raises the bound of both children
        return branch_on_choice(rows, layout, support, merit, reaches_one > 0, stack, top)
    if not is_split:
        return branch(rows, stack, top, layout.selected + j, 0.0, support.slots / (len(support.candidates) + 1))
    cut = cut_near(node, j, node[NOTES, j])
    return branch(rows, stack, top, j, cut, 0.5 if node[NOTES, j] > cut + 0.5 else -0.5)


@inner
def clip_margin(margin: float) -> float:
    return 1e-12 if margin < 1e-12 else 1.0 if margin > 1 else margin


@entry
def explore(
    table: Table,
    root: Cells,
    strips: Strips,
    scales: Scales,
    rows: Rows,
    layout: Layout,
    stack: Floats,
    top: int,
    budget: float,
) -> tuple[int, bool]:
    """Search the `top` nodes of the stack for about `budget` nanoseconds, by estimates that need no clock.

    `strips` holds the cells of `root`. Returns the number of nodes left, and whether the node just above them is a
    card that may beat the objective row. No card that does is lost: it is that one, or it lies in a node that is left.
    """
    every_feature = strips.features[: layout.intercept]
    cells, merged_on, fit = root, every_feature, new_fit(strips)
    heir = len(stack)  # the nodes from here up descend from the one that `fit` models
    tune = scales.tune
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
        if width < tune[10] * len(merged_on) or (width < len(merged_on) and 300.0 * len(cells.row) < enumeration < 3e7):
            budget -= 8.0 * len(cells.row)
            tune[30] += len(cells.row)
            cells, merged_on = merge(table, cells, support.possible), support.possible
            enumeration = sweep_work(table, support, len(cells.row)) if choosing else np.inf
        fitting = step_work(len(cells.row), width * strips.varying)
        is_fitted = enumeration >= tune[3] * fitting
        if is_fitted:
            if not _covers(fit.strips.features, layout, node, support):
                fit, heir = new_fit(strips), len(stack)
            if len(cells.row) < tune[11] * len(fit.doubts) or len(fit.gradient) > 2 * len(merged_on) + 20:
                fit, heir = new_fit(strips_of(view_of(table, cells, merged_on))), len(stack)
                budget -= 1.5 * len(cells.row) * len(merged_on)
                tune[31] += len(cells.row)
            survives = _bound_node(fit, scales, rows, layout, node, variable(MOST_STEPS), top >= heir, table.halt)
            heir = len(stack) if fit.figures[5] > 0 else heir
            budget, fit.figures[WORK] = budget - fit.figures[WORK], 0.0
            tune[34] += not survives
            if not survives:
                continue
            heir = top if heir > top else heir
            if not _is_same_box(fit, scales, node):
                top += 1
                continue
            support = support_of(table, layout, node)
        if (enumeration < tune[4] * fitting and support.slots > 0) or not is_fitted:
            height, work = branch_on_survivors(table, cells, rows, layout, scales, support, stack, top)
            budget -= enumeration + work
            tune[32] += 1
            tune[33] += enumeration
            tune[35] += work
            if height >= 0:
                top = height
                continue
        if not is_fitted:
            merit = np.empty(layout.intercept)
            for c in support.candidates:
                merit[c] = abs(node[NOTES, c]) * table.spread[c]
            top = branch_on_choice(rows, layout, support, merit, variable(1) > 0, stack, top)
            continue
        height = _branch_by_fit(table, rows, layout, scales, fit, support, stack, top)
        if height < 0:
            return top, True
        if height == top + 2 and not _bound_node(
            fit, scales, rows, layout, node, variable(0), variable(1) > 0, table.halt
        ):
            copy_node(node, stack[top + 1])
            height -= 1
            tune[36] += 1
        top = height
    return top, False
