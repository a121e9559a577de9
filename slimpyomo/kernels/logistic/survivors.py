"""Finishing a branch of the logistic tree by a sweep, and a quick search of each subset that the sweep keeps."""

import numpy as np

from slimpyomo.kernels.arithmetic import clip, copy
from slimpyomo.kernels.arrays import Flags, Floats
from slimpyomo.kernels.compile import inner, kernel, variable
from slimpyomo.kernels.logistic.corners import box_reaches
from slimpyomo.kernels.logistic.fit import BOUND, WORK, Fit, Goal, Scales, enter_box, new_fit, note_target
from slimpyomo.kernels.logistic.lookahead import costliest_to_round
from slimpyomo.kernels.logistic.newton import MOST_STEPS, refine
from slimpyomo.kernels.logistic.point_rules import PointRules, allowed_end, prices_and_room
from slimpyomo.kernels.logistic.strips import Strips, strips_of
from slimpyomo.kernels.tree.nodes import NOTES, Layout, Support, branch_on_sets, units_to_pack
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints
from slimpyomo.kernels.tree.sweep import sweep, view_of_survivor
from slimpyomo.kernels.tree.table import Cells, Table, entries_of

ACCURACY = 0.3  # of a fit that only has to show where to branch
_QUICK_NODES = 200
_VAST = 1000.0


@inner
def split_near(box: Floats, j: int, value: float) -> float:
    """Return the integer below `value`, moved so that both sides of the split meet the box.

    A vast range is halved instead of losing one value: on features of huge values a fit may never leave its end.
    """
    low, high = box[LOW, j], box[HIGH, j]
    if high - low > _VAST and not low + 1 < value < high - 1:
        return float(np.floor((low + high) / 2))
    return clip(np.floor(value), low, high - 1.0)


@inner
def _set_range(rules: PointRules, box: Floats, j: int, low: float, high: float, skips_zero: bool) -> bool:
    """Keep of a range what lies between its least and its greatest allowed value."""
    for _ in range(2):
        low = allowed_end(rules, variable(LOW), j, low + (skips_zero and low == 0))
        high = allowed_end(rules, variable(HIGH), j, high - (skips_zero and high == 0))
    box[LOW, j], box[HIGH, j] = low, high
    return bool(box[LOW, j] <= box[HIGH, j])


@inner
def _may_hold_a_card(
    fit: Fit,
    strips: Strips,
    scales: Scales,
    rules: PointRules,
    node: Floats,
    ceiling: float,
    corners: Floats,
    boxes: Floats,
    halt: Flags,
) -> bool:
    """Search the cards that use all of a view's features, with no regard for the constraints beyond `rules`.

    False proves that none beats the ceiling.
    """
    features, top = strips.features, 1
    last, guess, nonzero = features[-1], boxes[-1, LOW], boxes[-1, HIGH]
    copy(guess, node[NOTES])
    for j in features:
        nonzero[j] = 1.0
        top *= _set_range(rules, boxes[0], j, node[LOW, j], node[HIGH, j], j != last)
    is_modelled = variable(0) > 0
    for _ in range(_QUICK_NODES):
        if top == 0 or halt[0]:
            break
        top -= 1
        box = boxes[top]
        if not box_reaches(strips, box, corners):
            continue
        enter_box(fit, features, scales, box, guess)
        refine(fit, strips, scales, Goal(ceiling, ACCURACY, ceiling, MOST_STEPS), is_modelled, halt)
        is_modelled = fit.figures[BOUND] < ceiling
        if is_modelled:
            note_target(fit, features, guess)
            j = costliest_to_round(fit, features, scales, nonzero)
            if j < 0:
                return True
            split, low, high = split_near(box, j, guess[j]), box[LOW, j], box[HIGH, j]
            for is_near in range(2):
                for other in features:
                    boxes[top, LOW, other], boxes[top, HIGH, other] = box[LOW, other], box[HIGH, other]
                is_upper = (guess[j] > split + 0.5) == (is_near > 0)
                top += _set_range(
                    rules, boxes[top], j, split + 1.0 if is_upper else low, high if is_upper else split, j != last
                )
    return top > 0


@kernel
def branch_on_survivors(
    table: Table,
    cells: Cells,
    constraints: Constraints,
    layout: Layout,
    scales: Scales,
    rules: PointRules,
    support: Support,
    stack: Floats,
    top: int,
) -> tuple[int, float]:
    """Replace the node at `top` by the subsets that may hold a better card.

    Returns the new height, or -1 if there are too many, and the nanoseconds spent on them.
    """
    node, work = stack[top], 0.0
    prices, room = prices_and_room(rules, constraints, layout, support, node)
    scales = Scales(scales.least, scales.most, scales.ridge + rules.ridge)
    survivors = sweep(
        table,
        cells,
        support.forced,
        support.candidates,
        support.slots,
        layout.earlier_twin,
        layout.corners,
        prices,
        room,
        variable(1) > 0,
        scales.ridge,
        units_to_pack(table, support, entries_of(table, cells), (table.unit, table.unit)),
    )
    if not survivors.complete:
        return -1, survivors.work
    boxes = np.empty((_QUICK_NODES + 3, 2, layout.intercept + 2))
    for k in range(len(survivors.sizes)):
        strips = strips_of(view_of_survivor(table, support.forced, survivors, k))
        fit = new_fit(strips)
        if not _may_hold_a_card(
            fit, strips, scales, rules, node, survivors.rooms[k], layout.corners, boxes, table.halt
        ):
            survivors.rooms[k] = -np.inf
        work += fit.figures[WORK]
    work += survivors.work
    return branch_on_sets(constraints, layout, support, survivors, stack, top), work
