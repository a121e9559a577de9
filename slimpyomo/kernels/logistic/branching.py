"""What the logistic tree does with a node that its bound leaves open: sweep it, or branch."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import clip
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner, kernel, variable
from slimpyomo.kernels.logistic.lookahead import costliest_to_round, smallest_trees
from slimpyomo.kernels.logistic.newton import PREDICTED, Fit, Scales
from slimpyomo.kernels.logistic.strips import hessian_work, scan_work
from slimpyomo.kernels.logistic.survivors import branch_on_survivors, cut_near
from slimpyomo.kernels.tree.nodes import (
    IN_SWEEP,
    NOTES,
    Layout,
    Support,
    branch,
    branch_on_choice,
    sources_left,
    sweep_work,
)
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Rows
from slimpyomo.kernels.tree.table import Cells, Table

# A sweep replaces the fit, or follows it, when it costs less than so many Newton steps. The further the fit's loss
# is below the ceiling, by a share called its slack, the less will fits prune below it, and the more a sweep may cost.
_SWEEP_BEFORE_FIT, _SWEEP_AFTER_FIT, _SWEEP_AFTER_WEAK_FIT = 1.5, 8.0, 3000.0
_LONGEST_SWEEP = 4e7  # nanoseconds
_LOOKAHEAD_SLACK = 0.15  # with more, the quadratic model says little about the nodes that will be pruned


class Plan(NamedTuple):
    """What to do with a node: sweep it, or else branch."""

    sweeps: bool
    sweep_work: float  # in nanoseconds
    sweep_steps: float  # the same, in Newton steps
    feature: int  # to branch on, or -1 to go by the node's guess
    splits_points: bool  # and not whether the feature is selected


@inner
def plan_without_fit(table: Table, support: Support, cells: int, varying: float, node: Floats) -> Plan:
    """Sweep at once if that costs about as much as a Newton step, or if the node is a piece of a long sweep."""
    columns = len(support.possible) * varying
    work = sweep_work(table, support, cells, table.unit) if len(support.candidates) > support.slots else np.inf
    steps = work / (scan_work(cells, columns) + hessian_work(cells, columns))
    sweeps = steps < np.inf and (steps <= _SWEEP_BEFORE_FIT or node[NOTES, IN_SWEEP] != 0)
    return Plan(sweeps, work, steps, variable(-1), variable(1) > 0)


@kernel
def plan_after_fit(
    plan: Plan, fit: Fit, features: Ints, scales: Scales, layout: Layout, support: Support, node: Floats
) -> Plan:
    slack = clip(1.0 - fit.figures[PREDICTED] / node[HIGH, layout.loss], 0.0, 1.0)
    is_choosing = len(support.candidates) > support.slots
    sweeps = is_choosing and plan.sweep_steps < _SWEEP_AFTER_FIT + _SWEEP_AFTER_WEAK_FIT * slack * slack * slack
    feature, splits_points = plan.feature, plan.splits_points
    if not is_choosing:
        feature = costliest_to_round(fit, features, scales, node[LOW, layout.selected :])
    elif slack < _LOOKAHEAD_SLACK and sources_left(layout, node) < 0:
        feature, splits_points = smallest_trees(fit, features, scales, layout, node)
    return Plan(sweeps, plan.sweep_work, plan.sweep_steps, feature, splits_points)


@inner
def sweep_by_plan(
    table: Table,
    cells: Cells,
    rows: Rows,
    layout: Layout,
    scales: Scales,
    support: Support,
    plan: Plan,
    stack: Floats,
    top: int,
) -> tuple[int, float]:
    """Sweep if that is the plan. Return the new height, or -1 if the node is still there, and the work.

    A long sweep is cut at its first candidate. The rest goes first, so that many pieces wait for other threads.
    """
    is_long = plan.sweeps and plan.sweep_work > _LONGEST_SWEEP and support.slots > 1
    stack[top, NOTES, IN_SWEEP] = is_long
    if is_long:
        share = support.slots / (len(support.candidates) + 1)
        return branch(rows, stack, top, layout.selected + support.candidates[0], 0.0, -share), 0.0
    if plan.sweeps:
        return branch_on_survivors(table, cells, rows, layout, scales, support, stack, top)
    return -1, 0.0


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
def branch_by_plan(
    table: Table, rows: Rows, layout: Layout, support: Support, plan: Plan, stack: Floats, top: int
) -> int:
    if plan.feature < 0:
        return _branch_on_guess(table, rows, layout, support, stack, top)
    if plan.splits_points:
        return _branch_on_point(rows, stack, top, plan.feature)
    return branch(rows, stack, top, layout.selected + plan.feature, 0.0, support.slots / (len(support.candidates) + 1))
