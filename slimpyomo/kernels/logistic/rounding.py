"""Sequential rounding and discrete coordinate descent (Algorithms 7 and 6 of Ustun, 2017).

Both work on the features of a view, inside a box that fixes all other points at zero, and both ask the
model's constraints about every move.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, add_multiple, clip, copy, dot, fill
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import entry, inner, kernel
from slimpyomo.kernels.logistic.loss import loss_and_slopes
from slimpyomo.kernels.tree.nodes import copy_node
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, other_costs, propagate, restrict
from slimpyomo.kernels.tree.table import View

_LARGEST_LOOKUP = 4096
_MOST_MOVES = 200  # from far off, as with a feature of huge values, single moves would take for ever


class Link(NamedTuple):
    """How totals become losses. With integer features, `lookup` holds a negative's loss by total."""

    scale: float
    lookup: Floats
    ridge: float

    @classmethod
    def build(cls, scale: float, is_integer: bool, ridge: float = 0.0) -> "Link":
        reach = int(np.ceil(40 / scale))
        if not is_integer or reach > _LARGEST_LOOKUP:
            return cls(scale, np.empty(0), ridge)
        return cls(scale, np.logaddexp(0, scale * np.arange(-reach, reach + 1)), ridge)


@inner
def _fill_totals(view: View, points: Floats, totals: Floats) -> None:
    fill(totals, 0.0)
    for a in range(len(points)):
        accumulate(totals, points[a], view.columns[a])


@inner
def _looked_up_loss(view: View, link: Link, totals: Floats) -> float:
    """Sum the loss from the table. Past its ends the loss is linear in the total, within 1e-17."""
    reach, loss = len(link.lookup) // 2, 0.0
    for i in range(len(totals)):
        inside = clip(totals[i], -1.0 * reach, 1.0 * reach)
        beyond = link.scale * (totals[i] - inside)
        loss += view.negative[i] * (link.lookup[reach + int(inside)] + (beyond if beyond > 0 else 0.0))
        loss += view.positive[i] * (link.lookup[reach - int(inside)] - (beyond if beyond < 0 else 0.0))
    return loss


@inner
def integer_card_loss(view: View, link: Link, totals: Floats, scratch: Floats) -> float:
    """Return the loss of a card with integer points. `scratch` has two rows as long as `totals`."""
    if len(link.lookup) > 0:
        return _looked_up_loss(view, link, totals)
    return loss_and_slopes(view.positive, view.negative, link.scale, totals, scratch[0], scratch[1])


@kernel
def _fix_nearby(constraints: Constraints, box: Floats, j: int, value: float, upward: bool) -> bool:
    """Fix a point at the first value that the constraints allow from `value` on, trying one direction first."""
    trial = np.empty(box.shape)
    for up in (upward, not upward):
        copy_node(trial, box)
        low, high = (np.ceil(value), np.inf) if up else (-np.inf, np.floor(value))
        if restrict(constraints, trial, j, low, high):
            nearest = trial[LOW, j] if up else trial[HIGH, j]
            if restrict(constraints, trial, j, nearest, nearest):
                copy_node(box, trial)
                return True
    return False


@entry
def round_sequentially(view: View, scale: float, constraints: Constraints, box: Floats, points: Floats) -> bool:
    """Round the points in place, at each step the one whose rounding leaves the least loss.

    The box shrinks to the card. Returns False at a dead end.
    """
    work = np.empty((4, len(view.positive)))
    totals, trial = work[0], work[1]
    while True:
        for a in range(len(points)):
            points[a] = clip(points[a], box[LOW, view.features[a]], box[HIGH, view.features[a]])
        _fill_totals(view, points, totals)
        best, least, shift = -1, np.inf, 0.0
        for a in range(len(points)):
            if box[LOW, view.features[a]] < box[HIGH, view.features[a]]:
                for target in (np.floor(points[a]), np.ceil(points[a])):
                    add_multiple(trial, totals, target - points[a], view.columns[a])
                    loss = loss_and_slopes(view.positive, view.negative, scale, trial, work[2], work[3])
                    if loss < least:
                        best, least, shift = a, loss, target - points[a]
        if best < 0:
            return True
        if not _fix_nearby(constraints, box, view.features[best], points[best], shift > 0):
            return False


@kernel
def _costs_of_card(view: View, constraints: Constraints, box: Floats, points: Floats, loss_column: int) -> float:
    """Return the least that the objective adds to the loss of this card; infinite if the constraints refuse it."""
    trial = np.empty(box.shape)
    copy_node(trial, box)
    for a in range(len(points)):
        j = view.features[a]
        if not box[LOW, j] <= points[a] <= box[HIGH, j]:
            return np.inf
        trial[LOW, j] = trial[HIGH, j] = points[a]
    return other_costs(constraints, trial, loss_column) if propagate(constraints, trial) else np.inf


@inner
def _penalty(link: Link, points: Floats) -> float:
    return 0.5 * link.ridge * link.scale * link.scale * dot(points[:-1], points)


@entry
def descend(view: View, link: Link, constraints: Constraints, box: Floats, points: Floats, loss_column: int) -> float:
    """Move one point at a time, each with a nudge of the intercept, while the objective falls. Return it."""
    work, moved, best = np.empty((4, len(view.positive))), np.empty(len(points)), np.empty(len(points))
    totals, trial, last = work[0], work[1], len(points) - 1
    _fill_totals(view, points, totals)
    costs = _costs_of_card(view, constraints, box, points, loss_column)
    value = integer_card_loss(view, link, totals, work[2:]) + _penalty(link, points) + costs
    for _ in range(_MOST_MOVES):
        start = value
        for a in range(len(points)):
            for step in (1.0, -1.0, 2.0, -2.0, -points[a]):
                if step == 0 or not box[LOW, view.features[a]] <= points[a] + step <= box[HIGH, view.features[a]]:
                    continue
                for nudge in (0.0, 1.0, -1.0):
                    add_multiple(trial, totals, step, view.columns[a])
                    accumulate(trial, nudge, view.columns[last])
                    loss = integer_card_loss(view, link, trial, work[2:])
                    if loss < value:
                        copy(moved, points)
                        moved[a] += step
                        moved[last] += nudge
                        reached = (
                            loss + _penalty(link, moved) + _costs_of_card(view, constraints, box, moved, loss_column)
                        )
                        if reached < value - 1e-12:
                            value = reached
                            copy(best, moved)
        if not value < start:
            break
        copy(points, best)
        _fill_totals(view, points, totals)
    return value
