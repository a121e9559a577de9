"""Enumerate the ways to add a few two-valued features, and keep those whose cells could beat a ceiling.

Rows that agree on a subset form a cell, and any score on that subset gives them one total. So no score
does better than giving each cell its own best prediction. The sum over cells is the subset's bound.

For every cell the sweep keeps a tally: the weight of its positives and negatives that have each candidate.
A last column, which every row has, holds the cell's own weight. Splitting on a candidate visits only the
rows with its rarer value; the other side follows by subtraction.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arithmetic import add_multiple, copy, fill, log
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import entry, inline, inner, kernel, simd, variable
from slimpyomo.kernels.tree.additive import EMPTY, additive_on, raise_to_additive
from slimpyomo.kernels.tree.incidence import Incidence, incidence_of, list_candidates
from slimpyomo.kernels.tree.packed import pack, tally_packed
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
def _entropy(positive: float, negative: float) -> float:
    """Return the least logistic loss of a cell with these weights. It never falls as either weight grows."""
    p = positive if positive > 1e-300 else 1e-300
    n = negative if negative > 1e-300 else 1e-300
    return (p + n) * log(p + n) - p * log(p) - n * log(n)


@inline
def _lighter(positive: float, negative: float) -> float:
    """Return the least 0-1 loss of a cell with these weights. It never falls as either weight grows."""
    lighter = positive if positive < negative else negative
    return lighter if lighter > 0 else 0.0


@simd
def _add_split_loss(
    bounds: Floats, with_p: Floats, with_n: Floats, p: float, n: float, lost: Floats, logistic: bool
) -> None:
    """Add a cell's least loss when it is split by each candidate and both halves lose some weight."""
    lost_p, lost_n = lost[: len(bounds)], lost[len(lost) // 2 :]
    for c in range(len(bounds)):
        having_p, having_n = with_p[c] - lost_p[c], with_n[c] - lost_n[c]
        lacking_p, lacking_n = p - with_p[c] - lost_p[c], n - with_n[c] - lost_n[c]
        if logistic:
            bounds[c] += _entropy(having_p, having_n) + _entropy(lacking_p, lacking_n)
        else:
            bounds[c] += _lighter(having_p, having_n) + _lighter(lacking_p, lacking_n)


@inner
def _most_removed(lost: Floats, weights: Floats, additions: int) -> None:
    """Bound the weight of the rows that have any of `additions` candidates after each one."""
    heaviest = 0.0
    for c in range(len(weights) - 1, -1, -1):
        lost[c] = additions * heaviest
        heaviest = weights[c] if weights[c] > heaviest else heaviest


@inline
def _is_mixed(tally: Floats) -> bool:
    return bool(tally[0, -1] > EMPTY and tally[1, -1] > EMPTY)


@inner
def _add_bounds(
    tallies: Floats, first: int, additions: int, ceiling: float, bounds: Floats, lost: Floats, logistic: bool
) -> int:
    """Bound the loss after adding each candidate from `first` on, and up to `additions` later ones. Count the terms.

    The rows of a cell that have none of the later candidates stay together, so they alone bound its loss.
    Cells only add to a bound, so a candidate at the ceiling needs no more of them.
    """
    end, terms = len(bounds), 0
    fill(lost, 0.0)
    for tally in tallies:
        if _is_mixed(tally):
            if additions > 0:
                _most_removed(lost, tally[0, first:-1], additions)
                _most_removed(lost[len(lost) // 2 :], tally[1, first:-1], additions)
            p, n, terms = tally[0, -1], tally[1, -1], terms + end - first + 4
            _add_split_loss(bounds[first:end], tally[0, first:], tally[1, first:], p, n, lost, logistic)
            while end > first and bounds[end - 1] >= ceiling:
                end -= 1
            if end == first:
                break
    return terms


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


@inner
def _tally_listed(cells: Cells, has: Incidence, cell_of: Ints, chosen: int, having: Floats) -> int:
    """Tally the part of each cell that has the chosen candidate, and count the terms. Its rows move to new cells."""
    later, terms = chosen + 1, 0
    for cell in range(len(having)):
        for label in range(2):
            fill(having[cell, label, later:], 0.0)
    for k in range(has.start[chosen], has.start[later]):
        i, rest = has.places[k, 0], variable(has.places[k, 1])
        terms += _tally_row(having[cell_of[i]], has.candidate, rest, cells.positive[i], cells.negative[i]) - rest + 4
        cell_of[i] += len(having)
    return terms


@inner
def _tally_the_rest(later: int, parents: Floats, children: Floats) -> int:
    """Fill the first half of `children` with what the second leaves of the parents, and count the terms."""
    count = len(parents)
    for cell in range(count):
        for label in range(2):
            having = children[count + cell, label, later:]
            add_multiple(children[cell, label, later:], parents[cell, label, later:], -1.0, having)
    return count * (parents.shape[2] - later + 24) // 3


@inner
def _copy_split_weights(tallies: Floats, chosen: int, weights: Floats) -> None:
    for cell in range(len(tallies)):
        for label in range(2):
            weights[label, len(tallies) + cell] = tallies[cell, label, chosen]
            weights[label, cell] = tallies[cell, label, -1] - tallies[cell, label, chosen]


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
    unit: float,
) -> Survivors:
    """List the sets of 1 to `slots` candidates whose bound with `forced`, plus prices, is below the ceiling.

    The candidates come commonest first. A set is left out if it has a feature, but lacks an earlier candidate
    that this feature `needs`. A logistic set that fills all slots must also pass the additive bound, under the ridge.
    With a `unit` above 0, of which all weights are multiples, rows are tallied as bits.
    """
    width, cell_of = len(candidates), np.empty(len(cells.row), np.int64)
    members = group_rows(table, cells.row, forced, cell_of)
    count, listed = len(members), list_candidates(table, cells.row, candidates)
    has = incidence_of(listed, width, slots > 1 and unit == 0)
    packed = pack(cells, listed, cell_of, count, width, slots, unit)
    capacity = _SURVIVOR_CELLS // (count << slots) + 1
    sets, sizes = np.empty((capacity, slots), np.int64), np.empty(capacity, np.int64)
    weights, rooms = np.empty((capacity, 2, count << slots)), np.empty(capacity)
    tallies = np.empty((count * ((1 << slots) - 1), 2, width + 1))
    for cell in range(count):
        for label in range(2):
            fill(tallies[cell, label], 0.0)
    k = variable(0)
    for i in range(len(cell_of)):
        k = _tally_row(tallies[cell_of[i]], has.candidate, k, cells.positive[i], cells.negative[i])
    bounds, lost = np.empty((slots, 2, width)), np.empty(2 * width)
    additive = additive_on(table, members[: count * logistic], forced, candidates, slots - 1, ridge)
    following, room = np.empty(slots, np.int64), np.empty(slots)
    found, depth, entering, work = 0, 0, True, 2000.0 + 15.0 * len(cell_of) + 4.0 * len(has.candidate)
    following[0], room[0] = 0, ceiling
    while depth >= 0 and found < capacity and not table.halt[0]:
        c, additions, first_cell = following[depth], slots - depth - 1, count * ((1 << depth) - 1)
        level = tallies[first_cell : first_cell + (count << depth)]
        if entering:
            for kind in range(2 if additions > 0 else 1):
                copy(bounds[depth, kind], prices)
                work += 7.0 * _add_bounds(level, c, kind * additions, room[depth], bounds[depth, kind], lost, logistic)
            if logistic and additions == 0:
                work += 2.0 * raise_to_additive(additive, level, c, prices, room[depth], bounds[depth, 0])
            entering = False
        while c < width and bounds[depth, 1 if additions > 0 else 0, c] >= room[depth]:
            c += 1
        if c == width:
            depth -= 1
            if depth >= 0:
                for k in range(has.start[following[depth] - 1], has.start[following[depth]]):
                    cell_of[has.places[k, 0]] -= count << depth
            continue
        following[depth] = c + 1
        if _lacks(needs[candidates[c]], candidates[:c], following[:depth]):
            continue
        if bounds[depth, 0, c] < room[depth]:
            for slot in range(depth + 1):
                sets[found, slot] = candidates[following[slot] - 1]
            sizes[found], rooms[found] = depth + 1, room[depth] - prices[c]
            _copy_split_weights(level, c, weights[found])
            found += 1
        if additions > 0 and c + 1 < width:
            children = tallies[first_cell + len(level) : first_cell + 3 * len(level)]
            if unit > 0:
                work += 1.5 * tally_packed(packed, depth, c, level, children[len(level) :])
            else:
                work += 1.5 * _tally_listed(cells, has, cell_of, c, children[len(level) :])
            work += 1.5 * _tally_the_rest(c + 1, level, children)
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
