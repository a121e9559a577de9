"""Depth-first branch and bound for the logistic loss: one tree for subsets and points."""

import numpy as np

from slimpyomo.kernels.arithmetic import clip, copy, dot, fill
from slimpyomo.kernels.box_qp import factorize, solve_lower
from slimpyomo.kernels.jit import Flags, Floats, entry, inner, kernel, variable
from slimpyomo.kernels.logistic import Fit, fit
from slimpyomo.kernels.nodes import (
    FITTED,
    NOTES,
    SHARE,
    Layout,
    branch,
    branch_on_choice,
    branch_on_sets,
    has_room,
    prices_of,
    room_for_loss,
    same_features,
    subsets_left,
    support_of,
    sweep_work,
)
from slimpyomo.kernels.propagation import HIGH, LOW, Rows, propagate, restrict
from slimpyomo.kernels.sweep import sweep, view_of_survivor
from slimpyomo.kernels.table import Cells, Table, View, merge, view_of

_QUICK_NODES = 200
# The most numbers to copy for a fit that is not strictly needed. The root gets more, as it gives the first bound.
_LARGEST_VIEW, _LARGEST_ROOT_VIEW = 1.5e7, 7e7
# A sweep replaces the fit, or follows it, when it costs less than so many Newton steps.
_SWEEP_BEFORE_FIT, _SWEEP_AFTER_FIT = 3.0, 30.0
# A fit that cannot prune is run to the end only in large branches, whose bounds the user sees.
_SUBSETS_WORTH_A_TIGHT_BOUND = 1e6


@inner
def _guess_still_fits(layout: Layout, node: Floats) -> bool:
    """Say whether the parent's fit lies in this box too, so that fitting again would prove nothing."""
    outside = 0
    for j in range(layout.intercept + 1):
        outside += node[NOTES, j] < node[LOW, j] or node[NOTES, j] > node[HIGH, j]
    return bool(node[NOTES, FITTED] > 0 and outside == 0)


@kernel
def _absorb(rows: Rows, layout: Layout, view: View, fitted: Fit, node: Floats) -> bool:
    """Record a fit in its node, and return whether the node survives.

    The bound is the tangent plane's least value, taken at a corner of the box. Moving a point away from
    that corner raises the plane, so the point can move only as far as the plane stays under the ceiling.
    """
    if fitted.bound > node[HIGH, layout.loss]:
        return False
    fill(node[NOTES, : layout.intercept], 0.0)
    node[NOTES, FITTED] = 1.0
    room, narrowed = node[HIGH, layout.loss] - fitted.bound + 1e-11, False
    for a in range(len(view.features)):
        j, slope = view.features[a], fitted.gradient[a]
        node[NOTES, j], reach = fitted.points[a], np.floor(room / (abs(slope) + 1e-300))
        if reach < node[HIGH, j] - node[LOW, j]:
            narrowed = True
            if slope > 0:
                node[HIGH, j] = node[LOW, j] + reach
            else:
                node[LOW, j] = node[HIGH, j] - reach
    return restrict(rows, node, layout.loss, fitted.bound, np.inf) and (not narrowed or propagate(rows, node))


@kernel
def _costliest_to_round(view: View, fitted: Fit, node: Floats) -> int:
    """Return the open point whose rounding promises to cost most, the intercept last, or -1 if none is open.

    Rounding off a fraction f costs about f (1 - f) over the inverse Hessian's diagonal entry.
    """
    size = len(view.features)
    loose, count = np.empty(size, np.int64), 0
    for a in range(size):
        if node[LOW, view.features[a]] < node[HIGH, view.features[a]]:
            loose[count] = a
            count += 1
    factor, unit = np.empty((count, count)), np.empty(count)
    factorize(fitted.hessian, loose[:count], factor, variable(0))
    best, highest = -1, -1.0
    for k in range(count):
        fill(unit, 0.0)
        unit[k] = 1.0
        solve_lower(factor, unit)
        fraction = fitted.points[loose[k]] - np.floor(fitted.points[loose[k]])
        cost = fraction * (1.0 - fraction) / dot(unit, unit)
        if best < 0 or (cost > highest and loose[k] < size - 1):
            best, highest = view.features[loose[k]], cost
    return best


@inner
def _cut_near(box: Floats, j: int, value: float) -> float:
    """Return the whole number below `value`, moved so that both sides of the cut meet the box."""
    return clip(np.floor(value), box[LOW, j], box[HIGH, j] - 1.0)


@kernel
def _may_hold_a_card(view: View, scale: float, node: Floats, guess: Floats, ceiling: float, halt: Flags) -> bool:
    """Search the points of a few cells with no regard for the rows. False proves that none beats the ceiling."""
    boxes, top = np.empty((_QUICK_NODES + 2, 2, len(guess))), 1
    for j in view.features:
        boxes[0, LOW, j], boxes[0, HIGH, j] = node[LOW, j], node[HIGH, j]
    for _ in range(_QUICK_NODES):
        top -= 1
        fitted = fit(view, scale, boxes[top], guess, ceiling, 1e-3, halt)
        for a in range(len(view.features)):
            guess[view.features[a]] = fitted.points[a]
        if fitted.bound < ceiling:
            point = _costliest_to_round(view, fitted, boxes[top])
            if point < 0:
                return True
            for j in view.features:
                boxes[top + 1, LOW, j], boxes[top + 1, HIGH, j] = boxes[top, LOW, j], boxes[top, HIGH, j]
            cut = _cut_near(boxes[top], point, guess[point])
            upper = top + (guess[point] > cut + 0.5)
            boxes[upper, LOW, point], boxes[2 * top + 1 - upper, HIGH, point] = cut + 1.0, cut
            top += 2
        elif top == 0:
            return False
    return True


@inner
def _step_work(rows: int, features: int) -> float:
    """Estimate the nanoseconds of one Newton step."""
    return 500.0 + rows * (6.0 + features * (0.6 + 0.04 * features))


@entry
def explore(
    table: Table,
    root: Cells,
    rows: Rows,
    layout: Layout,
    scale: float,
    stack: Floats,
    top: int,
    budget: float,
) -> tuple[int, bool]:
    """Search the `top` nodes of the stack for about `budget` nanoseconds, by estimates that need no clock.

    Returns the number of nodes left, and whether the node just above them is a card that beats the
    objective row. No card that does so is lost: it is that one, or it lies in a node that is left.
    """
    merged_on, merit = table.commonest_first[:0], np.empty(layout.intercept)
    guess = np.empty(layout.intercept + 1)
    cells = merge(table, Cells(root.row[:1], root.positive[:1], root.negative[:1]), merged_on)
    view, is_merged, is_viewed = view_of(table, cells, merged_on), False, False
    while has_room(stack, top) and budget > 0 and not table.halt[0]:
        top -= 1
        node = stack[top]
        budget -= 10.0 * node.shape[1]
        if not restrict(rows, node, layout.loss, 0.0, np.inf):
            continue
        support = support_of(table, layout, node)
        choosing = len(support.candidates) > support.slots
        if not (is_merged and same_features(merged_on, support.possible)):
            merged_on, is_merged, is_viewed = support.possible, True, False
            cells = merge(table, root, merged_on)
            budget -= 6.0 * len(root.row)
        step_work = _step_work(len(cells.row), len(merged_on))
        enumeration = sweep_work(table, support, len(cells.row)) if choosing else np.inf
        point = variable(-1)
        too_large = len(cells.row) * len(merged_on) > (_LARGEST_ROOT_VIEW if node[NOTES, SHARE] == 1 else _LARGEST_VIEW)
        needless = _guess_still_fits(layout, node) or enumeration < _SWEEP_BEFORE_FIT * step_work
        if not (choosing and (needless or too_large)):
            if not is_viewed:
                view, is_viewed = view_of(table, cells, merged_on), True
            accuracy = np.inf if choosing and subsets_left(support) < _SUBSETS_WORTH_A_TIGHT_BOUND else 1e-3
            fitted = fit(view, scale, node, node[NOTES], node[HIGH, layout.loss], accuracy, table.halt)
            budget -= (fitted.steps + 0.5) * step_work
            if not _absorb(rows, layout, view, fitted, node):
                continue
            support = support_of(table, layout, node)
            choosing = len(support.candidates) > support.slots
            if not choosing:
                point = _costliest_to_round(view, fitted, node)
                if point < 0 and fitted.loss - fitted.bound < 1e-12 and _guess_still_fits(layout, node):
                    return top, True
        if not choosing:
            if point < 0:
                top += 1
            else:
                cut = _cut_near(node, point, node[NOTES, point])
                top = branch(rows, stack, top, point, cut, 0.5 if node[NOTES, point] > cut + 0.5 else -0.5)
            continue
        if enumeration < _SWEEP_AFTER_FIT * step_work:
            prices, room = prices_of(rows, layout, support, node), room_for_loss(rows, layout, node)
            survivors = sweep(
                table, cells, support.forced, support.candidates, support.slots, prices, room, variable(1) > 0
            )
            budget -= enumeration
            height = -1
            if survivors.complete:
                copy(guess, node[NOTES])
                for k in range(len(survivors.sizes)):
                    small = view_of_survivor(table, support.forced, survivors, k)
                    if not _may_hold_a_card(small, scale, node, guess, survivors.rooms[k], table.halt):
                        survivors.rooms[k] = -np.inf
                    budget -= 20.0 * _step_work(len(small.positive), len(small.features))
                height = branch_on_sets(rows, layout, support, survivors, stack, top)
            if height >= 0:
                top = height
                continue
        reaches_one = 0  # if no fitted value does, a single point raises the bound of both children
        for j in support.candidates:
            merit[j] = abs(node[NOTES, j]) * table.spread[j]
            reaches_one += abs(node[NOTES, j]) >= 1
        top = branch_on_choice(rows, layout, support, merit, reaches_one > 0, stack, top)
    return top, False
