"""What the logistic tree does with a node that its bound leaves open: sweep it, or branch."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import clip
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner, kernel, variable
from slimpyomo.kernels.logistic.fit import PREDICTED, Fit, Scales, is_free
from slimpyomo.kernels.logistic.groups import best_group
from slimpyomo.kernels.logistic.lookahead import costliest_to_round, smallest_trees
from slimpyomo.kernels.logistic.point_rules import PointRules
from slimpyomo.kernels.logistic.strips import MOST_TO_FIT, hessian_work, scan_work, solve_work
from slimpyomo.kernels.logistic.survivors import branch_on_survivors, split_near
from slimpyomo.kernels.tree.nodes import (
    IN_SWEEP,
    NOTES,
    Layout,
    Support,
    branch,
    branch_on_choice,
    copy_node,
    longest_sweep,
    raw_columns_left,
    sweep_work,
)
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, propagate
from slimpyomo.kernels.tree.table import Cells, Table, entries_of

# A sweep replaces the fit, or follows it, when it costs less than so many Newton steps. The further the fit's loss
# is below the ceiling, by a share called its slack, the less will fits prune below it, and the more a sweep may cost.
_SWEEP_BEFORE_FIT, _SWEEP_AFTER_FIT, _SWEEP_AFTER_WEAK_FIT = 1.5, 4.5, 3000.0
_SWEEP_AFTER_EARLY_FIT = 8.0  # while at least half of the card is open, so that branching would go on for long
_LOOKAHEAD_SLACK = 0.15  # with more, the quadratic model says little about the nodes that will be pruned
_LEAST_GROUP_SLACK, _MOST_GROUP_SLACK = 0.03, 0.5  # the first is doubled under a fixed scale, where points prune too
_SWEEP_BEFORE_GROUPS = 1e4  # Newton steps. A sweep gains nothing from a slot that is spent on a group.


class Plan(NamedTuple):
    """What to do with a node: sweep it, or else branch."""

    sweeps: bool
    sweep_work: float  # in nanoseconds
    sweep_steps: float  # the same, in Newton steps
    column: int  # to branch on: a point, or a count of selected features; or -1 to go by the node's guess
    share: float  # of the child in which that count is not zero


@inner
def plan_without_fit(table: Table, support: Support, cells: Cells, effort: float, node: Floats) -> Plan:
    """Sweep at once if that costs about as much as a Newton step, or if the node is a piece of a long sweep."""
    rows, trials, columns = len(cells.row), len(cells.trials), len(support.possible) * effort
    is_open = len(support.candidates) > support.slots
    work = sweep_work(table, support, entries_of(table, cells), table.unit) if is_open else np.inf
    steps = work / (
        scan_work(rows, trials, columns) + hessian_work(rows, trials, columns) + solve_work(len(support.possible))
    )
    most_steps = _SWEEP_BEFORE_FIT if len(support.possible) <= MOST_TO_FIT else _SWEEP_AFTER_WEAK_FIT
    sweeps = steps < np.inf and (steps <= most_steps or node[NOTES, IN_SWEEP] != 0)
    return Plan(sweeps, work, steps, variable(-1), 0.0)


@inner
def _wants_groups(plan: Plan, scales: Scales, slack: float, is_owed: bool) -> bool:
    """With little slack, dropping single features prunes. With much, only a sweep does, where there can be one."""
    is_worth_a_slot = plan.sweep_steps > _SWEEP_BEFORE_GROUPS and slack > _LEAST_GROUP_SLACK * (2 - is_free(scales))
    return (is_owed or is_worth_a_slot) and (slack < _MOST_GROUP_SLACK or plan.sweep_steps == np.inf)


@kernel
def plan_after_fit(
    plan: Plan, fit: Fit, features: Ints, scales: Scales, layout: Layout, groups: Ints, support: Support, node: Floats
) -> Plan:
    if len(support.candidates) <= support.slots:
        point = costliest_to_round(fit, features, scales, node[LOW, layout.selected :])
        return Plan(variable(0) > 0, plan.sweep_work, plan.sweep_steps, point, 0.0)
    slack, column, share = clip(1.0 - fit.figures[PREDICTED] / node[HIGH, layout.loss], 0.0, 1.0), variable(-1), 0.0
    least_steps = _SWEEP_AFTER_EARLY_FIT if support.slots >= len(support.forced) else _SWEEP_AFTER_FIT
    sweeps = plan.sweep_steps < least_steps + _SWEEP_AFTER_WEAK_FIT * slack**4 / (1.01 - slack)
    looks_ahead = raw_columns_left(layout, node) < 0 and not sweeps
    is_owed = node[LOW, layout.size] > len(support.forced)
    if looks_ahead and len(groups) > 0 and _wants_groups(plan, scales, slack, is_owed):
        column, share = best_group(fit, features, groups, layout, node, len(support.possible))
    if looks_ahead and column < 0 and slack < _LOOKAHEAD_SLACK:
        column = smallest_trees(fit, features, scales, layout, node)
        share = support.slots / (len(support.candidates) + 1)
    return Plan(sweeps, plan.sweep_work, plan.sweep_steps, column, share)


@inner
def sweep_by_plan(
    table: Table,
    cells: Cells,
    constraints: Constraints,
    layout: Layout,
    scales: Scales,
    rules: PointRules,
    support: Support,
    plan: Plan,
    stack: Floats,
    top: int,
) -> tuple[int, float]:
    """Sweep if that is the plan. Return the new height, or -1 if the node is still there, and the work.

    A long sweep is split at its first candidate. The rest goes first, so that many pieces wait for other threads;
    but not on a wide table, where they would fill the memory.
    """
    is_long = plan.sweeps and plan.sweep_work > longest_sweep(entries_of(table, cells), support) and support.slots > 1
    stack[top, NOTES, IN_SWEEP] = is_long
    if is_long:
        share = support.slots / (len(support.candidates) + 1)
        share = share if len(support.possible) > MOST_TO_FIT else -share
        return branch(constraints, stack, top, layout.selected + support.candidates[0], 0.0, share), 0.0
    if plan.sweeps:
        return branch_on_survivors(table, cells, constraints, layout, scales, rules, support, stack, top)
    return -1, 0.0


@kernel
def _branch_on_guess(
    table: Table, constraints: Constraints, layout: Layout, support: Support, stack: Floats, top: int
) -> int:
    """Branch on the feature or raw column whose part of the guess varies most."""
    merit, reaches_one = np.empty(layout.intercept), 0
    for j in support.candidates:
        merit[j] = abs(stack[top, NOTES, j]) * table.spread[j]
        reaches_one += abs(stack[top, NOTES, j]) >= 1  # if none does, a single point raises the bound of both children
    return branch_on_choice(constraints, layout, support, merit, reaches_one > 0, stack, top)


@inner
def _branch_on_point(constraints: Constraints, stack: Floats, top: int, j: int) -> int:
    guess = stack[top, NOTES, j]
    split = split_near(stack[top], j, guess)
    return branch(constraints, stack, top, j, split, 0.5 if guess > split + 0.5 else -0.5)


@inner
def _contested(constraints: Constraints, layout: Layout, support: Support, node: Floats, trial: Floats) -> int:
    """Return the candidate with the most points in the guess, if the blocks forbid selecting all that have some; or -1.

    Rounding points would seldom settle that conflict, so the bound would stay as low in all their branches.
    """
    best, most = -1, 0.5
    copy_node(trial, node)
    for j in support.candidates:
        if abs(node[NOTES, j]) > 0.5:
            trial[LOW, layout.selected + j] = 1.0
        if abs(node[NOTES, j]) > most:
            best, most = j, abs(node[NOTES, j])
    return -1 if best < 0 or propagate(constraints, trial) else best


@inner
def branch_by_plan(
    table: Table, constraints: Constraints, layout: Layout, support: Support, plan: Plan, stack: Floats, top: int
) -> int:
    if plan.column < 0:
        return _branch_on_guess(table, constraints, layout, support, stack, top)
    if 0 < len(support.candidates) <= support.slots:
        j = _contested(constraints, layout, support, stack[top], stack[top + 1])
        if j >= 0:
            return branch(constraints, stack, top, layout.selected + j, 0.0, 0.5)
    if plan.column <= layout.intercept:
        return _branch_on_point(constraints, stack, top, plan.column)
    return branch(constraints, stack, top, plan.column, 0.0, plan.share)
