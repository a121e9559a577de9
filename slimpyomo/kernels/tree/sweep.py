"""Enumerate the ways to add a few two-valued features, and keep those whose cells could beat a ceiling.

The sweep keeps a tally for every cell of the features chosen so far. Splitting on a candidate counts only the
rows with its rarer value, from their lists or as bits; the other side follows by subtraction.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arithmetic import copy, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import entry, inner, kernel, simd, variable
from slimpyomo.kernels.lanes import LANES, load, spread, store
from slimpyomo.kernels.tree.additive import additive_on, raise_to_additive
from slimpyomo.kernels.tree.cells import EMPTY, block_of, bound_branches, bound_splits, entropy, split_weights
from slimpyomo.kernels.tree.clusters import FIRST_CREDIT, bound_cluster, end_of_cluster
from slimpyomo.kernels.tree.hull import hull_reaches_all
from slimpyomo.kernels.tree.incidence import Incidence, incidence_of, list_candidates
from slimpyomo.kernels.tree.packed import Units, pack, split_packed, tally_packed
from slimpyomo.kernels.tree.pairs import bound_pairs, pairs_for
from slimpyomo.kernels.tree.strata import add_onward, to_tally, trials_of
from slimpyomo.kernels.tree.table import Cells, Table, View, group_rows

_SURVIVOR_CELLS = 1 << 18


class Survivors(NamedTuple):
    """The sets that a sweep kept. A set's pattern is one of the forced features, plus their count times a number
    whose bits say which of the set's features have their rare value. Each pattern has a cell for each stratum."""

    complete: bool  # False if there were too many to list, or the sweep was halted
    members: Ints  # a row of each pattern of the forced features
    sets: Ints
    sizes: Ints
    rooms: Floats  # the ceiling less the set's prices
    weights: Floats  # by set, label and cell
    work: float  # estimated nanoseconds


@inner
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
def _raise_to_entropy(
    tallies: Floats, first: int, prices: Floats, ceiling: float, bounds: Floats, weights: Floats
) -> int:
    """Raise the bounds that are below the ceiling from the chords of the entropy to itself. Count the terms."""
    count, terms = 2 * len(tallies), 0
    for c in range(first, len(bounds)):
        if bounds[c] < ceiling:
            split_weights(tallies, c, weights)
            bounds[c], terms = prices[c] + entropy(weights[0, :count], weights[1, :count]), terms + 2 * count + 10
    return terms


@inner
def _tally_first(cells: Cells, listed: NDArray[np.int32], cell_of: Ints, tallies: Floats) -> None:
    k = variable(0)
    for cell in range(len(tallies)):
        for label in range(2):
            fill(tallies[cell, label], 0.0)
    for i in range(len(cell_of)):
        k = _tally_row(tallies[cell_of[i]], listed, k, cells.positive[i], cells.negative[i])


@inner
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
    corners: Floats,
    prices: Floats,
    ceiling: float,
    logistic: bool,
    ridge: float,
    units: Units,
) -> Survivors:
    """List the sets of 1 to `slots` candidates whose bound with `forced`, plus prices, is below the ceiling.

    The candidates come in the order of `commonest_first`. A set is left out if it has a feature, but lacks an earlier
    candidate that this feature `needs`, or if its ROC hull misses one of the `corners`. A logistic set must also pass
    the additive bound, under the ridge. With `units` above 0, rows are tallied as bits.
    """
    width, pattern_of = len(candidates), np.empty(len(cells.row), np.int64)
    members, last = group_rows(table, cells.row, forced, pattern_of), width | (LANES - 1)
    cells, cell_of = to_tally(table, cells, pattern_of)
    count, is_packed = len(members) * table.strata, units[0] > 0
    listed = list_candidates(table, cells.row[:0] if is_packed else cells.row, candidates, last)
    has = incidence_of(listed, last, slots > 1)
    packed = pack(table, cells, cell_of, count, candidates, last, slots, units)
    tallies = np.empty((count * ((1 << slots) - 1), 2, last + 1))  # depth after depth
    if is_packed:
        tally_packed(packed, variable(0), variable(0), tallies[:count])
    else:
        _tally_first(cells, listed, cell_of, tallies[:count])
    add_onward(table, tallies[:count], variable(0))
    capacity = _SURVIVOR_CELLS // (count << slots) + 1
    sets, sizes = np.empty((capacity, slots), np.int64), np.empty(capacity, np.int64)
    weights, rooms = np.empty((capacity, 2, count << slots)), np.empty(capacity)
    bounds, lost, padded_prices = np.empty((slots, 2, last + 1)), np.empty((2, last + 1)), np.empty(last + 1)
    fill(padded_prices, np.inf)
    copy(padded_prices[:width], prices)
    additive = additive_on(table, members[: count * logistic], forced, candidates, slots, last, ridge)
    pairs, bounds_pairs = pairs_for(prices, last, len(tallies)), is_packed and table.strata == 1
    of_cluster, cluster_end, credit = np.empty(last + 1), variable(0), FIRST_CREDIT
    fill(of_cluster, 0.0)
    following, room = np.empty(slots, np.int64), np.empty(slots)
    found, depth, entering, work = variable(0), variable(0), True, 2000.0 + 15.0 * len(cell_of) + 4.0 * len(listed)
    following[0], room[0] = 0, ceiling
    while depth >= 0 and found < capacity and not table.halt[0]:
        c, additions, first_cell = following[depth], slots - depth - 1, count * ((1 << depth) - 1)
        level, alone, onward = tallies[first_cell : first_cell + (count << depth)], bounds[depth, 0], bounds[depth, 1]
        if entering:
            if table.strata > 1:  # so many cells fit far too well to rule anything out
                copy(alone, padded_prices)
            else:
                work += 50.0 + 3.0 * bound_splits(level, c, padded_prices, room[depth], alone, logistic)
            if logistic:
                work += 3.0 * raise_to_additive(additive, level, depth, c, padded_prices, room[depth], alone)
            if logistic and table.strata == 1:
                work += 3.0 * _raise_to_entropy(level, c, padded_prices, room[depth], alone, weights[found])
            if additions == 1 and bounds_pairs:
                for later in range(c, width):
                    onward[later] = of_cluster[later] if alone[later] >= room[depth] else np.inf
                work += 0.8 * bound_pairs(packed, pairs, first_cell, level, c, room[depth], onward, logistic)
            elif additions > 0:
                copy(onward, padded_prices)
                bound_branches(level, c, additions, onward, lost, logistic)
                work += 2.0 * len(level) * (last - c)
            entering, cluster_end = False, 0 if additions == 2 else cluster_end
        while c < width and alone[c] >= room[depth] and (additions == 0 or onward[c] >= room[depth]):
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
            found += hull_reaches_all(weights[found], 2 * len(level), corners)
        if additions > 0 and c + 1 < width:
            children = tallies[first_cell + len(level) : first_cell + 3 * len(level)]
            if additions == 2 and bounds_pairs and c >= cluster_end:
                cluster_end = end_of_cluster(table.cluster_of, candidates, c)
                credit, terms = bound_cluster(
                    packed,
                    pairs,
                    first_cell,
                    children,
                    c,
                    prices[c:cluster_end],
                    room[depth],
                    of_cluster,
                    logistic,
                    credit,
                )
                work += 0.8 * terms
            if is_packed:
                split_packed(packed, first_cell, len(level), c, c + 1)
                work += 0.8 * tally_packed(packed, first_cell + 2 * len(level), c + 1, children[len(level) :])
            else:
                work += 1.5 * _tally_listed(cells, has, cell_of, c, children[len(level) :])
            add_onward(table, children[len(level) :], c + 1)
            work += 3.0 * _tally_the_rest(c + 1, level, children)
            depth += 1
            following[depth], room[depth], entering = c + 1, room[depth - 1] - prices[c], True
    return Survivors(depth < 0, members, sets, sizes[:found], rooms, weights, work)


@kernel
def view_of_survivor(table: Table, forced: Ints, survivors: Survivors, k: int) -> View:
    """Return the non-empty cells of a surviving set, straight from the sweep's tallies."""
    count, size, weights = len(survivors.members), len(forced) + survivors.sizes[k], survivors.weights[k]
    occupied, filled, strata = np.empty(count << survivors.sizes[k], np.int64), 0, table.strata
    by_label = np.empty((2, len(occupied)))
    for pattern in range(len(occupied)):
        occupied[filled], by_label[0, filled], by_label[1, filled] = pattern, 0.0, 0.0
        for cell in range(strata * pattern, strata * (pattern + 1)):
            for label in range(2):
                weights[label, cell] = weights[label, cell] if weights[label, cell] > EMPTY else 0.0
                by_label[label, filled] += weights[label, cell]
        filled += by_label[0, filled] + by_label[1, filled] > 0
    features, columns = np.empty(size + 1, np.int64), np.empty((size + 1, filled))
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
    trials = trials_of(weights, occupied[: filled if len(table.trials) else 0], strata)
    return View(features, columns, by_label[0, :filled], by_label[1, :filled], trials)
