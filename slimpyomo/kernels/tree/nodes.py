"""Nodes of the search tree, and the ways to branch on them that do not depend on the loss.

A node is a box over the model's variables, with a third row of notes. For d features the columns are
the points, the intercept, `selected`, `size`, `loss`, `asked`, and then all other variables.
The notes begin with a guess at the points, the intercept and the scale. They end with whether the node is a piece
of a long sweep, and with its share of the tree.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import copy, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner, kernel
from slimpyomo.kernels.lanes import LANES
from slimpyomo.kernels.tree.packed import Units
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, other_costs, propagate, restrict
from slimpyomo.kernels.tree.sweep import Survivors
from slimpyomo.kernels.tree.table import Table

NOTES, IN_SWEEP, SHARE = 2, -2, -1
MOST_SURVIVORS = 384


class Layout(NamedTuple):
    """The columns of a box. Those of `selected` and `asked` are the first of their runs."""

    intercept: int
    selected: int
    size: int
    loss: int
    asked: int
    raw_column_of: Ints  # by feature
    raw_columns: int
    most_raw_columns: int
    earlier_twin: Ints  # by feature: one that the constraints select along with it, or -1
    corners: Floats  # for each decision point: the most weight of positives to miss, and of negatives to flag


class Support(NamedTuple):
    """What a node has decided about the features."""

    forced: Ints
    candidates: Ints
    possible: Ints  # both together
    slots: int  # how many candidates a card may add


@kernel
def support_of(table: Table, layout: Layout, node: Floats) -> Support:
    lists = np.empty((3, layout.intercept), np.int64)
    forced = candidates = 0
    for j in table.commonest_first:
        if node[HIGH, layout.selected + j] > 0:
            lists[2, forced + candidates] = j
            if node[LOW, layout.selected + j] > 0:
                lists[0, forced] = j
                forced += 1
            else:
                lists[1, candidates] = j
                candidates += 1
    slots = int(node[HIGH, layout.size]) - forced
    slots = slots if slots < candidates else candidates
    return Support(lists[0, :forced], lists[1, :candidates], lists[2, : forced + candidates], slots)


@inner
def has_room(stack: Floats, top: int) -> bool:
    """Say whether there is a node to search, and space for all the children that it may have."""
    return 0 < top < len(stack) - MOST_SURVIVORS - 2


@inner
def copy_node(out: Floats, node: Floats) -> None:
    for row in range(len(node)):
        copy(out[row], node[row])


@kernel
def branch(constraints: Constraints, stack: Floats, top: int, column: int, split: float, upper_share: float) -> int:
    """Replace the node at `top` by those sides of `column <= split` that survive, and return the new height.

    The upper side gets abs(`upper_share`) of the node's share, and is searched first if that is positive.
    """
    first, second = stack[top + 1], stack[top]
    copy_node(first, second)
    upper, lower = (first, second) if upper_share > 0 else (second, first)
    upper[NOTES, SHARE] *= abs(upper_share)
    lower[NOTES, SHARE] *= 1.0 - abs(upper_share)
    upper_lives = restrict(constraints, upper, column, split + 1.0, np.inf)
    lower_lives = restrict(constraints, lower, column, -np.inf, split)
    first_lives, second_lives = (upper_lives, lower_lives) if upper_share > 0 else (lower_lives, upper_lives)
    if first_lives and not second_lives:
        copy_node(second, first)
    return top + first_lives + second_lives


@inner
def raw_columns_left(layout: Layout, node: Floats) -> float:
    """Return the share of the undecided raw columns that a card may yet ask, or -1 if their limit does not bind."""
    asked = undecided = 0
    for s in range(layout.raw_columns):
        asked += node[LOW, layout.asked + s] > 0
        undecided += node[LOW, layout.asked + s] < node[HIGH, layout.asked + s]
    return (layout.most_raw_columns - asked) / undecided if undecided > layout.most_raw_columns - asked > 0 else -1.0


@kernel
def branch_on_choice(
    constraints: Constraints,
    layout: Layout,
    support: Support,
    merit: Floats,
    by_raw_column: bool,
    stack: Floats,
    top: int,
) -> int:
    """Branch on the raw column of most merit while the limit on raw columns binds, or else on the feature."""
    node, raw_column_merit = stack[top], np.empty(layout.raw_columns)
    fill(raw_column_merit, 0.0)
    best = support.candidates[0]
    for j in support.candidates:
        raw_column_merit[layout.raw_column_of[j]] += merit[j]
        best = j if merit[j] > merit[best] else best
    column, share = layout.selected + best, support.slots / (len(support.candidates) + 1)
    if by_raw_column and raw_columns_left(layout, node) > 0:
        highest = -1.0
        for s in range(layout.raw_columns):
            if node[LOW, layout.asked + s] < node[HIGH, layout.asked + s] and raw_column_merit[s] > highest:
                column, highest = layout.asked + s, raw_column_merit[s]
        share = raw_columns_left(layout, node)
    return branch(constraints, stack, top, column, 0.0, share + 1e-12)


@kernel
def prices_of(constraints: Constraints, layout: Layout, support: Support, node: Floats) -> Floats:
    """Return what selecting each candidate surely takes from `room_for_loss`."""
    prices, weight = np.empty(len(support.candidates)), constraints.cost[layout.loss]
    each = constraints.cost[layout.size] if node[LOW, layout.size] == len(support.forced) else 0.0
    for c in range(len(prices)):
        own = constraints.cost[layout.selected + support.candidates[c]]
        prices[c] = ((own if own > 0 else 0.0) + (each if each > 0 else 0.0)) / weight if weight > 0 else 0.0
    return prices


@inner
def room_for_loss(constraints: Constraints, layout: Layout, node: Floats) -> float:
    """Return the loss at which a card with the node's least other costs reaches the cutoff."""
    if constraints.cost[layout.loss] <= 0:
        return float(node[HIGH, layout.loss] + 1e-12)
    return float(
        constraints.upper[0] / constraints.cost[layout.loss] - other_costs(constraints, node, layout.loss) + 1e-12
    )


@kernel
def branch_on_sets(
    constraints: Constraints, layout: Layout, support: Support, survivors: Survivors, stack: Floats, top: int
) -> int:
    """Replace the node at `top` by a child that adds no candidate, and one for each set that still has room.

    Returns the new height, or -1, with the node untouched, if the stack cannot take them.
    """
    node, height = stack[top], top + 1
    for k in range(len(survivors.sizes) + 1):
        is_set = k < len(survivors.sizes)
        if is_set and survivors.rooms[k] == -np.inf:
            continue
        if height > top + MOST_SURVIVORS:
            return -1
        child = stack[height]
        copy_node(child, node)
        for j in support.candidates:
            child[HIGH, layout.selected + j] = 0.0
        for slot in range(survivors.sizes[k] if is_set else 0):
            column = layout.selected + survivors.sets[k, slot]
            child[LOW, column] = child[HIGH, column] = 1.0
        height += propagate(constraints, child)
    copy_node(node, stack[height - 1])
    for k in range(top, height - 1):
        stack[k, NOTES, SHARE] /= height - top
    return height - 1


@inner
def subsets_left(support: Support) -> float:
    """Return the number of ways to add candidates, at the size that has the most."""
    count, half = 1.0, len(support.candidates) // 2
    for k in range(support.slots if support.slots < half else half):
        count *= (len(support.candidates) - k) / (k + 1)
    return count


@inner
def sweep_work(table: Table, support: Support, rows: int, unit: float) -> float:
    """Estimate the nanoseconds that a sweep over so many rows takes; infinite where it does not apply.

    It may pack the rows if their weights have a `unit` above 0.
    """
    width, slots, cells = len(support.candidates), support.slots, 1.0
    for j in support.possible:
        if not table.two_valued[j]:
            return np.inf
    for _ in support.forced:
        cells = 2.0 * cells if cells < rows else cells
    cells *= table.strata
    if not 0 < slots < 16 or cells * (width << slots) > 1e6 or rows * width > 3e7:
        return np.inf
    # Most splits are on the candidate that comes last but one in a set, so on about this one.
    density = table.density[support.candidates[(slots - 1) * width // (slots + 1)]]
    subsets = subsets_left(support)
    splits = subsets * (slots / (width - slots + 1) if 2 * slots <= width else 2.0)
    blocks = subsets / LANES + splits
    work = rows * (20.0 + 12.0 * density * splits) + 100.0 * splits + 2.0 * blocks * cells * (1 << slots)
    if unit > 0 and slots > 1:
        words = table.weight / (64 * unit)
        packed = words * (200.0 + 4.0 * width) + blocks * (1 << (slots - 2)) * (0.35 * words + 2.5 * cells)
        work = packed if packed < work and words * (width + (1 << slots)) < 1e7 else work
    fitting = (splits * 12.0 + blocks * 5.0) * cells * (1 << (slots - 1)) if table.strata > 1 else 0.0
    return rows * 30.0 + work + fitting


@inner
def units_to_pack(table: Table, support: Support, rows: int, units: Units) -> Units:
    """Return the units if a sweep is quicker on packed rows, and else none."""
    packs = sweep_work(table, support, rows, table.unit * (units[0] > 0)) < sweep_work(table, support, rows, 0.0)
    return units[0] * packs, units[1] * packs


@inner
def longest_sweep(rows: int, support: Support) -> float:
    """Return the nanoseconds beyond which a sweep is split, for threads to share. A large table is slow to set up."""
    return 4e7 + 40.0 * rows * max(100, len(support.candidates))
