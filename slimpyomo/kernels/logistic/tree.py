"""Depth-first branch and bound for the logistic loss: one tree for subsets and points."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import entry, inner, kernel
from slimpyomo.kernels.logistic.branching import branch_by_plan, plan_after_fit, plan_without_fit, sweep_by_plan
from slimpyomo.kernels.logistic.corners import box_reaches
from slimpyomo.kernels.logistic.fit import (
    BOUND,
    PLANE,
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
)
from slimpyomo.kernels.logistic.newton import MOST_STEPS, refine
from slimpyomo.kernels.logistic.perspective import enter_slots, settle_candidates
from slimpyomo.kernels.logistic.point_rules import PointRules
from slimpyomo.kernels.logistic.strips import Strips, strips_on
from slimpyomo.kernels.logistic.survivors import ACCURACY
from slimpyomo.kernels.tree.nodes import (
    NOTES,
    SHARE,
    Layout,
    Support,
    copy_node,
    has_room,
    support_of,
    sweep_work,
)
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, propagate, restrict
from slimpyomo.kernels.tree.table import Cells, Table, entries_of, merge

_LARGE_SHARE = 0.01
_USEFUL_RISE = 0.4  # of a bound, as a share of its way to the ceiling
_NARROWER, _FEWER_ROWS = 0.85, 0.8


class _Merged(NamedTuple):
    """The rows, merged where they agree on some features. They serve any node that uses no others."""

    cells: Cells
    features: Ints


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
    useful_bound = floor if is_large else floor + _USEFUL_RISE * (ceiling - floor)
    return Goal(ceiling, 1e-3 if not is_open else 0.1 * ACCURACY if is_large else ACCURACY, useful_bound, steps)


@inner
def _bound_node(
    fit: Fit,
    strips: Strips,
    scales: Scales,
    constraints: Constraints,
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
    if scales.ridge > 0:
        enter_slots(fit, features, layout, node)
    refine(fit, strips, scales, _goal_for(layout, node, steps), is_modelled, halt)
    if fit.figures[BOUND] >= ceiling:
        return False
    note_target(fit, features, node[NOTES])
    room = ceiling - fit.figures[BOUND] + 1e-11
    narrowed = settle_candidates(fit, features, layout, node, room)
    for a in range(len(features)):
        j, slope = features[a], scales.least * fit.vectors[PLANE, a]
        reach = np.floor(room / (abs(slope) + 1e-300))
        if reach < node[HIGH, j] - node[LOW, j]:
            narrowed = True
            if slope > 0:
                node[HIGH, j] = node[LOW, j] + reach
            else:
                node[LOW, j] = node[HIGH, j] - reach
    return restrict(constraints, node, layout.loss, fit.figures[BOUND], np.inf) and (
        not narrowed or propagate(constraints, node)
    )


@inner
def _still_fits(fit: Fit, features: Ints, scales: Scales, node: Floats) -> bool:
    """Say whether propagation has left the target inside the node, and fixed no point."""
    changes = 0
    for a in range(len(features) - is_free(scales)):
        low, high = node[LOW, features[a]], node[HIGH, features[a]]
        changes += fit.vectors[TARGET, a] < low or fit.vectors[TARGET, a] > high
        changes += low == high and fit.vectors[LOW, a] < fit.vectors[HIGH, a]
    return changes == 0


@inner
def _is_worth_merging(table: Table, merged: _Merged, too_wide: int, support: Support) -> bool:
    """Rows are merged again once a good part of the features is gone, or before a long sweep.

    A merger on `too_wide` features has left most rows distinct. While they still are, it takes fewer to try again.
    """
    width, cells = len(support.possible), len(merged.cells.row)
    before = too_wide if 2 * cells > len(table.positive) else len(merged.features)
    return width < _NARROWER * before or (
        width < before
        and 1000.0 * cells < sweep_work(table, support, entries_of(table, merged.cells), table.unit) < 1e8
    )


@kernel
def _fit_for(
    table: Table, whole: Strips, merged: _Merged, strips: Strips, fit: Fit, covers: bool
) -> tuple[Strips, Fit, bool]:
    """Keep the strips and their fit, unless they lack a feature or are larger than need be. Say if they are new."""
    if not covers:
        strips, fit = whole, new_fit(whole)
    cells, width = len(merged.cells.row), len(merged.features)
    if cells >= _FEWER_ROWS * len(strips.positive) and len(fit.hessian) <= 2 * width + 20:
        return strips, fit, not covers
    strips = strips_on(table, merged.cells, merged.features)
    fit = new_fit(strips)
    fit.figures[WORK] += 2.5 * cells * width * strips.effort
    return strips, fit, True


@entry
def explore(
    table: Table,
    root: Cells,
    whole: Strips,
    scales: Scales,
    groups: Ints,
    rules: PointRules,
    layout: Layout,
    constraints: Constraints,
    stack: Floats,
    top: int,
    budget: float,
) -> tuple[int, bool, float]:
    """Search the `top` nodes of the stack for about `budget` nanoseconds, by estimates that need no clock.

    `root` and `whole` hold all rows. Returns the number of nodes left, whether the node just above them is a card that
    may beat the objective constraint, and the budget left. No card that does is lost: it is that one, or it lies in a
    node that is left.
    """
    mergers = [_Merged(root, whole.features[: layout.intercept])]  # each is made from the one before
    strips, fit, too_wide = whole, new_fit(whole), layout.intercept
    first_descendant = len(stack)  # the nodes from here up descend from the one that `fit` models
    while has_room(stack, top) and budget > 0 and not table.halt[0]:
        top -= 1
        node, first_descendant = stack[top], first_descendant if top >= first_descendant else len(stack)
        budget -= 10.0 * node.shape[1]
        if not restrict(constraints, node, layout.loss, 0.0, np.inf):
            continue
        support = support_of(table, layout, node)
        while not _covers(mergers[-1].features, layout, node, support):
            mergers.pop()
        merged = mergers[-1]
        if _is_worth_merging(table, merged, too_wide, support):
            budget -= 12.0 * len(merged.cells.row) + 4.0 * len(merged.cells.trials)
            merged = _Merged(merge(table, merged.cells, support.possible), support.possible)
            mergers.append(merged)
            too_wide = len(merged.features) if 2 * len(merged.cells.row) > len(table.positive) else too_wide

        plan = plan_without_fit(table, support, merged.cells, whole.effort, node)
        is_fitted = not plan.sweeps
        if is_fitted:
            strips, fit, is_new = _fit_for(
                table, whole, merged, strips, fit, _covers(strips.features, layout, node, support)
            )
            first_descendant = len(stack) if is_new else first_descendant
            survives = _bound_node(
                fit, strips, scales, constraints, layout, node, MOST_STEPS, top >= first_descendant, table.halt
            )
            first_descendant = first_descendant if fit.figures[STEPS] == 0 else top if survives else len(stack)
            budget, fit.figures[WORK] = budget - fit.figures[WORK], 0.0
            if not (survives and _still_fits(fit, strips.features, scales, node)):
                top += survives
                continue
            support = support_of(table, layout, node)
            if len(support.candidates) <= support.slots and not box_reaches(strips, node, layout.corners):
                continue
            plan = plan_after_fit(plan, fit, strips.features, scales, layout, groups, support, node)
            if plan.column < 0 and len(support.candidates) <= support.slots:
                return top, True, budget

        height, work = sweep_by_plan(table, merged.cells, constraints, layout, scales, rules, support, plan, stack, top)
        budget -= work
        if height < 0:
            height = branch_by_plan(table, constraints, layout, support, plan, stack, top)
            # The child that has to wait is bounded now, while the model is at hand.
            has_waiting = is_fitted and height == top + 2
            if has_waiting and not _bound_node(
                fit, strips, scales, constraints, layout, node, 0.0, has_waiting, table.halt
            ):
                copy_node(node, stack[top + 1])
                height -= 1
        top = height
    return top, False, budget
