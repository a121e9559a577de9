"""Depth-first branch and bound for the logistic loss: one tree for subsets and points."""

import numpy as np

from slimpyomo.kernels.arithmetic import clip
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import entry, inner, kernel, variable
from slimpyomo.kernels.logistic.lookahead import costliest_to_round, smallest_trees
from slimpyomo.kernels.logistic.newton import (
    BOUND,
    MOST_STEPS,
    PLANE,
    PREDICTED,
    STEPS,
    TARGET,
    WORK,
    Fit,
    Goal,
    Scales,
    enter_box,
    is_free,
    new_fit,
    note_target,
    refine,
)
from slimpyomo.kernels.logistic.strips import Strips, hessian_work, scan_work, strips_of
from slimpyomo.kernels.logistic.survivors import ACCURACY, branch_on_survivors, cut_near
from slimpyomo.kernels.tree.nodes import (
    IN_SWEEP,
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
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Rows, propagate, restrict
from slimpyomo.kernels.tree.table import Cells, Table, merge, view_of

_LARGE_SHARE = 0.01
_NARROWER, _FEWER_ROWS = 0.85, 0.4
# A sweep replaces the fit, or follows it, when it costs less than so many Newton steps. The further the fit's loss
# is below the ceiling, by a share called its slack, the less will fits prune below it, and the more a sweep may cost.
_SWEEP_BEFORE_FIT, _SWEEP_AFTER_FIT, _SWEEP_AFTER_WEAK_FIT = 1.5, 8.0, 3000.0
_LONGEST_SWEEP = 4e7  # nanoseconds
_LOOKAHEAD_SLACK = 0.15  # with more, the quadratic model says little about the nodes that will be pruned


@inner
def _covers(features: Ints, layout: Layout, node: Floats, support: Support) -> bool:
    """Say whether every feature that the node may use is among these."""
    count = 0
    for j in features:
        count += j < layout.intercept and node[HIGH, layout.selected + j] > 0
    return count == len(support.possible)


@inner
def _goal_for(layout: Layout, node: Floats, steps: float) -> Goal:
    """Fit a card closely. Fit a large branch fairly well, and bound it tightly: the user sees its bound."""
    floor, ceiling, is_open = node[LOW, layout.loss], node[HIGH, layout.loss], False
    for j in range(layout.intercept + 1):
        is_open |= node[LOW, j] < node[HIGH, j]
    is_large = node[NOTES, SHARE] > _LARGE_SHARE
    news = floor if is_large else 0.6 * floor + 0.4 * ceiling
    return Goal(ceiling, 1e-3 if not is_open else 0.1 * ACCURACY if is_large else ACCURACY, news, steps)


@inner
def _bound_node(
    fit: Fit,
    strips: Strips,
    scales: Scales,
    rows: Rows,
    layout: Layout,
    node: Floats,
    steps: float,
    is_modelled: bool,
    halt: Flags,
) -> bool:
    """Fit a node, note the fit in it, and return whether it survives.

    The bound is a plane's least value, taken at a corner of the box. Moving a point away from that corner raises
    the plane, so the point can move only as far as the plane stays under the ceiling.
    """
    ceiling, features = node[HIGH, layout.loss], strips.features
    enter_box(fit, features, scales, node, node[NOTES])
    refine(fit, strips, scales, _goal_for(layout, node, steps), is_modelled, halt)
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


@inner
def _branch_on_point(rows: Rows, stack: Floats, top: int, j: int) -> int:
    guess = stack[top, NOTES, j]
    cut = cut_near(stack[top], j, guess)
    return branch(rows, stack, top, j, cut, 0.5 if guess > cut + 0.5 else -0.5)


@inner
def _split_sweep(rows: Rows, layout: Layout, support: Support, stack: Floats, top: int) -> int:
    """Cut a long sweep at its first candidate. The rest goes first, so that many pieces wait for other threads."""
    stack[top, NOTES, IN_SWEEP] = 1.0
    share = support.slots / (len(support.candidates) + 1)
    return branch(rows, stack, top, layout.selected + support.candidates[0], 0.0, -share)


@inner
def _is_worth_merging(width: int, merged_width: int, cells: int, enumeration: float) -> bool:
    """Rows are merged again once a good part of the features is gone, or before a long sweep."""
    return width < _NARROWER * merged_width or (width < merged_width and 1000.0 * cells < enumeration < 1e8)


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
    too_wide = len(every_feature)  # so many features have left most rows distinct
    while has_room(stack, top) and budget > 0 and not table.halt[0]:
        top -= 1
        node, heir = stack[top], heir if top >= heir else len(stack)
        budget -= 10.0 * node.shape[1]
        if not restrict(rows, node, layout.loss, 0.0, np.inf):
            continue
        support = support_of(table, layout, node)
        width, is_choosing = len(support.possible), len(support.candidates) > support.slots

        if not _covers(merged_on, layout, node, support):
            cells, merged_on = root, every_feature
        merged_width = too_wide if 2 * len(cells.row) > len(root.row) else len(merged_on)
        if _is_worth_merging(width, merged_width, len(cells.row), sweep_work(table, support, len(cells.row))):
            budget -= 12.0 * len(cells.row)
            cells, merged_on = merge(table, cells, support.possible), support.possible
            too_wide = width if 2 * len(cells.row) > len(root.row) else too_wide
        step = scan_work(len(cells.row), width * whole.varying) + hessian_work(len(cells.row), width * whole.varying)
        sweep_steps = sweep_work(table, support, len(cells.row)) / step if is_choosing else np.inf
        is_fitted = sweep_steps == np.inf or (sweep_steps > _SWEEP_BEFORE_FIT and node[NOTES, IN_SWEEP] == 0)
        is_swept, j, is_split = True, variable(-1), True

        if is_fitted:
            if not _covers(strips.features, layout, node, support):
                strips, fit, heir = whole, new_fit(whole), len(stack)
            if len(cells.row) < _FEWER_ROWS * len(fit.doubts) or len(fit.hessian) > 2 * len(merged_on) + 20:
                strips = strips_of(view_of(table, cells, merged_on))
                fit, heir = new_fit(strips), len(stack)
                budget -= 2.5 * len(cells.row) * len(merged_on)
            survives = _bound_node(fit, strips, scales, rows, layout, node, MOST_STEPS, top >= heir, table.halt)
            heir = heir if fit.figures[STEPS] == 0 else top if survives else len(stack)
            budget, fit.figures[WORK] = budget - fit.figures[WORK], 0.0
            if not (survives and _still_fits(fit, strips.features, scales, node)):
                top += survives
                continue
            support = support_of(table, layout, node)
            slack = clip(1.0 - fit.figures[PREDICTED] / node[HIGH, layout.loss], 0.0, 1.0)
            is_choosing = len(support.candidates) > support.slots
            is_swept = is_choosing and sweep_steps < _SWEEP_AFTER_FIT + _SWEEP_AFTER_WEAK_FIT * slack * slack * slack
            if not is_choosing:
                j = costliest_to_round(fit, strips.features, scales, node[LOW, layout.selected :])
                if j < 0:
                    return top, True
            elif slack < _LOOKAHEAD_SLACK and sources_left(layout, node) < 0:
                j, is_split = smallest_trees(fit, strips.features, scales, layout, node)

        height, node[NOTES, IN_SWEEP] = variable(-1), 0.0
        if is_swept and sweep_steps * step > _LONGEST_SWEEP and support.slots > 1:
            top = _split_sweep(rows, layout, support, stack, top)
            continue
        if is_swept:
            height, work = branch_on_survivors(table, cells, rows, layout, scales, support, stack, top)
            budget -= work
        if height >= 0:
            top = height
            continue
        if j < 0:
            height = _branch_on_guess(table, rows, layout, support, stack, top)
        elif is_split:
            height = _branch_on_point(rows, stack, top, j)
        else:
            height = branch(rows, stack, top, layout.selected + j, 0.0, support.slots / (len(support.candidates) + 1))
        # The child that has to wait is bounded now, while the model is at hand.
        has_waiting = is_fitted and height == top + 2
        if has_waiting and not _bound_node(fit, strips, scales, rows, layout, node, 0.0, has_waiting, table.halt):
            copy_node(node, stack[top + 1])
            height -= 1
        top = height
    return top, False
