"""Enumerate the ways to add a few two-valued features, and keep those whose cells could beat a ceiling.

The sweep keeps a tally for every cell of the features chosen so far. Splitting on a candidate counts only the
rows with its rarer value, from their lists or as bits; the other side follows by subtraction.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arithmetic import copy, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import entry, inline, inner, kernel, simd, variable
from slimpyomo.kernels.lanes import LANES, load, spread, store
from slimpyomo.kernels.tree.additive import Additive, additive_on, raise_to_additive
from slimpyomo.kernels.tree.cells import EMPTY, block_of, bound_branches, bound_splits, entropy, split_weights
from slimpyomo.kernels.tree.incidence import Incidence, incidence_of, list_candidates
from slimpyomo.kernels.tree.packed import Units, next_hopeful, pack, tally_packed
from slimpyomo.kernels.tree.table import Cells, Table, View, group_rows

_SURVIVOR_CELLS = 1 << 18


class Survivors(NamedTuple):
    """The sets that a sweep kept. A set's cell is a cell of the forced features, plus their count times a
    number whose bits say which of the set's features have their rare value."""

    complete: bool  # False if there were too many to list, or the sweep was halted
    members: Ints  # a row of each cell of the forced features
    sets: Ints
    sizes: Ints
    rooms: Floats  # the ceiling less the set's prices
    weights: Floats  # by set, label and cell
    work: float  # estimated nanoseconds


@inline
def _tally_row(tally: Floats, listed: NDArray[np.int32], k: int, positive: float, negative: float) -> int:
    """Add a row to the tally of each candidate from place k of its list on. Return where the list ends."""
    last = tally.shape[1] - 1
    while True:
        c = np.uint64(listed[k])
        tally[0, c] += positive
        tally[1, c] += negative
        k += 1
        if c == last:
            return k


@simd
def _tally_listed(cells: Cells, has: Incidence, cell_of: Ints, chosen: int, having: Floats) -> int:
    """Tally the part of each cell that has the chosen candidate, and count the terms. Its rows move to new cells."""
    later, terms = chosen + 1, 0
    for cell in range(len(having)):
        for label in range(2):
            for block in range(block_of(later), having.shape[2], LANES):
                store(having[cell, label], block, spread(0.0))
    for k in range(has.start[chosen], has.start[later]):
        i, rest = has.places[k, 0], variable(has.places[k, 1])
        terms += _tally_row(having[cell_of[i]], has.candidate, rest, cells.positive[i], cells.negative[i]) - rest + 4
        cell_of[i] += len(having)
    return terms


@simd
def _tally_the_rest(later: int, parents: Floats, children: Floats) -> int:
    """Fill the first half of `children` with what the second leaves of the parents, and count the terms."""
    count = len(parents)
    for cell in range(count):
        for label in range(2):
            for block in range(block_of(later), parents.shape[2], LANES):
                having = load(children[count + cell, label], block)
                store(children[cell, label], block, load(parents[cell, label], block) - having)
    return count * (parents.shape[2] - block_of(later)) // LANES


@inner
def _tighten(
    additive: Additive, tallies: Floats, first: int, prices: Floats, ceiling: float, bounds: Floats, weights: Floats
) -> int:
    """Raise the logistic bounds that are below the ceiling: to the entropy, and given an `additive`, to that."""
    count, terms = 2 * len(tallies), 0
    for c in range(first, len(bounds)):
        if bounds[c] < ceiling:
            split_weights(tallies, c, weights)
            bounds[c], terms = prices[c] + entropy(weights[0, :count], weights[1, :count]), terms + 2 * count + 10
    if terms > 0 and additive.design.shape[1] == len(tallies):
        terms += raise_to_additive(additive, tallies, first, prices, ceiling, bounds)
    return terms


@kernel
def _first_tallies(cells: Cells, listed: NDArray[np.int32], cell_of: Ints, count: int, slots: int, last: int) -> Floats:
    """Make room for the cells of every depth, and tally the first `count`."""
    tallies, k = np.empty((count * ((1 << slots) - 1), 2, last + 1)), variable(0)
    for cell in range(count):
        for label in range(2):
            fill(tallies[cell, label], 0.0)
    for i in range(len(cell_of)):
        k = _tally_row(tallies[cell_of[i]], listed, k, cells.positive[i], cells.negative[i])
    return tallies


@inline
def _lacks(feature: int, earlier: Ints, following: Ints) -> bool:
    """Say whether a feature is among the earlier candidates, but was not chosen."""
    missing = 0
    if feature >= 0:
        for j in earlier:
            missing += j == feature
        for place in following:
            missing -= earlier[place - 1] == feature
    return missing > 0


@entry
def sweep(
    table: Table,
    cells: Cells,
    forced: Ints,
    candidates: Ints,
    slots: int,
    needs: Ints,
    prices: Floats,
    ceiling: float,
    logistic: bool,
    ridge: float,
    units: Units,
) -> Survivors:
    """List the sets of 1 to `slots` candidates whose bound with `forced`, plus prices, is below the ceiling.

    The candidates come commonest first. A set is left out if it has a feature, but lacks an earlier candidate
    that this feature `needs`. A logistic set that fills all slots must also pass the additive bound, under the ridge.
    With `units` above 0, rows are tallied as bits.
    """
    width, cell_of = len(candidates), np.empty(len(cells.row), np.int64)
    members, last = group_rows(table, cells.row, forced, cell_of), width | (LANES - 1)
    count, listed = len(members), list_candidates(table, cells.row, candidates, last)
    has = incidence_of(listed, last, slots > 1 and units[0] == 0)
    packed = pack(cells, listed, cell_of, count, last, slots, units)
    tallies = _first_tallies(cells, listed, cell_of, count, slots, last)
    capacity = _SURVIVOR_CELLS // (count << slots) + 1
    sets, sizes = np.empty((capacity, slots), np.int64), np.empty(capacity, np.int64)
    weights, rooms = np.empty((capacity, 2, count << slots)), np.empty(capacity)
    bounds, lost, padded_prices = np.empty((slots, 2, last + 1)), np.empty((2, last + 1)), np.empty(last + 1)
    fill(padded_prices, np.inf)
    copy(padded_prices[:width], prices)
    additive = additive_on(table, members[: count * logistic], forced, candidates, slots - 1, ridge)
    following, room = np.empty(slots, np.int64), np.empty(slots)
    found, depth, entering, work = variable(0), variable(0), True, 2000.0 + 15.0 * len(cell_of) + 4.0 * len(listed)
    following[0], room[0] = 0, ceiling
    while depth >= 0 and found < capacity and not table.halt[0]:
        c, additions, first_cell = following[depth], slots - depth - 1, count * ((1 << depth) - 1)
        level, alone, onward = tallies[first_cell : first_cell + (count << depth)], bounds[depth, 0], bounds[depth, 1]
        skims = additions == 1 and units[0] > 0
        if entering:
            work += 50.0 + 3.0 * bound_splits(level, c, padded_prices, room[depth], alone, logistic)
            if logistic:
                work += 3.0 * _tighten(additive, level, c, padded_prices, room[depth], alone, weights[found])
            if additions > 0 and not skims:
                copy(onward, padded_prices)
                bound_branches(level, c, additions, onward, lost, logistic)
                work += 2.0 * len(level) * (last - c)
            entering = False
        if skims:
            c, terms = next_hopeful(packed, depth, c, level, padded_prices, alone, room[depth], logistic)
            work += 0.8 * terms
        while not skims and c < width and (onward[c] if additions > 0 else alone[c]) >= room[depth]:
            c += 1
        if c >= width:
            depth -= 1
            if depth >= 0:
                for k in range(has.start[following[depth] - 1], has.start[following[depth]]):
                    cell_of[has.places[k, 0]] -= count << depth
            continue
        following[depth] = c + 1
        if _lacks(needs[candidates[c]], candidates[:c], following[:depth]):
            continue
        if alone[c] < room[depth]:
            for slot in range(depth + 1):
                sets[found, slot] = candidates[following[slot] - 1]
            sizes[found], rooms[found] = depth + 1, room[depth] - prices[c]
            split_weights(level, c, weights[found])
            found += 1
        if additions > 0 and c + 1 < width:
            children = tallies[first_cell + len(level) : first_cell + 3 * len(level)]
            if units[0] > 0:
                work += 0.8 * tally_packed(packed, depth, c, children[len(level) :])
            else:
                work += 1.5 * _tally_listed(cells, has, cell_of, c, children[len(level) :])
            work += 3.0 * _tally_the_rest(c + 1, level, children)
            depth += 1
            following[depth], room[depth], entering = c + 1, room[depth - 1] - prices[c], True
    return Survivors(depth < 0, members, sets, sizes[:found], rooms, weights, work)


@kernel
def view_of_survivor(table: Table, forced: Ints, survivors: Survivors, k: int) -> View:
    """Return the non-empty cells of a surviving set, straight from the sweep's tallies."""
    count, size, weights = len(survivors.members), len(forced) + survivors.sizes[k], survivors.weights[k]
    occupied, filled = np.empty(count << survivors.sizes[k], np.int64), 0
    for cell in range(len(occupied)):
        occupied[filled] = cell
        filled += weights[0, cell] + weights[1, cell] > EMPTY
    features, columns, by_label = (
        np.empty(size + 1, np.int64),
        np.empty((size + 1, filled)),
        np.empty((2, filled)),
    )
    for a in range(size):
        features[a] = forced[a] if a < len(forced) else survivors.sets[k, a - len(forced)]
    features[size] = len(table.word)
    for i in range(filled):
        splits, base = divmod(occupied[i], count)
        for a in range(len(forced)):
            columns[a, i] = table.columns[forced[a], survivors.members[base]]
        for a in range(len(forced), size):
            columns[a, i] = table.levels[features[a], (splits >> (a - len(forced))) & 1]
        columns[size, i] = 1.0
        for label in range(2):
            by_label[label, i] = weights[label, occupied[i]] if weights[label, occupied[i]] > EMPTY else 0.0
    return View(features, columns, by_label[0], by_label[1])
