"""Sums that depend only on which side of some thresholds each row's score falls: mistakes, and rate limits.

The thresholds divide the line of scores into zones. A track gives every row a cost, never negative, in each
zone. Track 0 is the loss. Every other track is a constraint of the model, and must stay within its cap.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import add_multiple, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner, kernel, simd
from slimpyomo.kernels.tree.packed import Units
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.kernels.tree.table import Cells, Table, View, group_rows

_SEARCH_STEPS = 24


class Tracks(NamedTuple):
    """The loss and the rate limits, each as a cost for every row in every zone."""

    thresholds: Floats  # ascending; zone z holds the scores above z of them
    first_above: int  # sweeps tell only the zones from this one on from those before it
    costs: Floats  # by track, zone and row
    floor: float  # the loss is this plus track 0
    caps: Floats  # by track; that of track 0 is 0
    prices: Floats  # by track: the multipliers under which subsets are swept; that of track 0 is 1
    functions: Ints  # `threshold_functions()`, if there is one threshold and all totals are exact; or else none
    charges: Floats  # by track and side of zero, below first: 1 if it has a cost there, else 0
    units: Units = (0.0, 0.0)  # of the priced costs below zero, and above it


class Merged(NamedTuple):
    """Cells with their costs. One track is added at the end: the loss plus `multiplier` times track `limit`."""

    cells: Cells  # `positive` and `negative` are the least costs below zero and above it, at the tracks' prices
    costs: Floats
    relief: float  # the multiplier times the cap
    bound: float  # on track 0


@simd
def _cheapest_zones(loss: Floats, limit: Floats, multiplier: float, least: Floats) -> float:
    """Sum, over cells, the least of loss + multiplier * limit in any zone."""
    fill(least, np.inf)
    for zone in range(len(loss)):
        for i in range(len(least)):
            cost = loss[zone, i] + multiplier * limit[zone, i]
            least[i] = cost if cost < least[i] else least[i]
    total = 0.0
    for i in range(len(least)):
        total += least[i]
    return total


@inner
def _best_multiplier(loss: Floats, limit: Floats, cap: float, scratch: Floats) -> tuple[float, float]:
    """Return the fractional knapsack bound on the loss under one limit, and its multiplier.

    For any multiplier m >= 0, a card within the cap has loss >= (loss + m * limit) - m * cap, and no card
    beats giving every cell its cheapest zone. That bound is concave in m, so a ternary search finds its top.
    """
    low, high, best, multiplier = 0.0, 1.0, -np.inf, 0.0
    for _ in range(_SEARCH_STEPS):
        left, right = 0.52 * low + 0.48 * high, 0.48 * low + 0.52 * high
        at_left, at_right = left / (1.001 - left), right / (1.001 - right)
        on_left = _cheapest_zones(loss, limit, at_left, scratch) - at_left * cap
        if on_left < _cheapest_zones(loss, limit, at_right, scratch) - at_right * cap:
            low = left
        else:
            high = right
        if on_left > best:
            best, multiplier = on_left, at_left
    return best, multiplier


@inner
def _fill_sides(tracks: Tracks, costs: Floats, sides: Floats) -> None:
    """Write each cell's least priced cost among the zones below zero, and among those above."""
    fill(sides[0], np.inf)
    fill(sides[1], np.inf)
    for zone in range(costs.shape[1]):
        side = sides[1 if zone >= tracks.first_above else 0]
        for i in range(len(side)):
            cost = 0.0
            for track in range(len(tracks.prices)):
                cost += tracks.prices[track] * costs[track, zone, i]
            side[i] = cost if cost < side[i] else side[i]


@kernel
def merge_tracks(table: Table, tracks: Tracks, rows: Ints, features: Ints) -> Merged:
    """Merge the rows that agree on `features`, and bound the loss of every score on those features."""
    cell_of = np.empty(len(rows), np.int64)
    members = group_rows(table, rows, features, cell_of)
    count, zones = tracks.costs.shape[:2]
    costs, sides = np.empty((count + 1, zones, len(members))), np.empty((2, len(members)))
    for track in range(count):
        for zone in range(zones):
            merged, by_row = costs[track, zone], tracks.costs[track, zone]
            fill(merged, 0.0)
            for i in range(len(cell_of)):
                merged[cell_of[i]] += by_row[i]
    bound, multiplier, limit = _cheapest_zones(costs[0], costs[0], 0.0, sides[0]), 0.0, 0
    for track in range(1, count):
        value, at = _best_multiplier(costs[0], costs[track], tracks.caps[track], sides[0])
        if value > bound:
            bound, multiplier, limit = value, at, track
    _fill_sides(tracks, costs, sides)
    for zone in range(zones):
        add_multiple(costs[count, zone], costs[0, zone], multiplier, costs[limit, zone])
    return Merged(
        Cells(members, sides[0], sides[1], table.trials), costs, multiplier * tracks.caps[limit], bound - 1e-13
    )


@kernel
def corner_of(tracks: Tracks, most_loss: float) -> Floats:
    """Return the most that a card's priced costs can be below zero, and above it, as the one corner of an ROC hull.

    Each is at most the priced caps of the tracks that charge for that side. A sweep's own bound knows only their sum,
    and so lets a card buy fewer misses with more false alarms than its limit allows.
    """
    corner = np.empty((1, 2))
    for side in range(2):
        corner[0, side] = tracks.charges[0, side] * most_loss + 1e-12
        for track in range(1, len(tracks.caps)):
            corner[0, side] += tracks.charges[track, side] * tracks.prices[track] * tracks.caps[track]
    return corner


@inner
def total_ranges(view: View, box: Floats, totals: Floats) -> None:
    """Fill each cell's least and greatest total. Summed in a card's own order, they bound its rounding too."""
    fill(totals[LOW], 0.0)
    fill(totals[HIGH], 0.0)
    for a in range(len(view.features) - 1):
        low, high, column = box[LOW, view.features[a]], box[HIGH, view.features[a]], view.columns[a]
        for i in range(len(column)):
            totals[LOW, i] += column[i] * (low if column[i] > 0 else high)
            totals[HIGH, i] += column[i] * (high if column[i] > 0 else low)


@inner
def crossing(threshold: float, total: float, first: float, width: int) -> int:
    """Return the place, among `width` intercepts from `first`, at which a total passes a threshold."""
    place = np.floor(threshold - total) + 1.0 - first
    return int(0.0 if place < 0 else 1.0 * width if place > width else place)


@inner
def scan_intercepts(thresholds: Floats, costs: Floats, totals: Floats, first: float, sums: Floats) -> None:
    """Fill sums[track, b] with the least that the track can be at the intercept first + b.

    Each cell is charged its cheapest zone among those that its range of totals reaches.
    """
    width, count = sums.shape[1] - 1, len(thresholds)
    for track in range(len(costs)):
        steps, by_zone = sums[track], costs[track]
        fill(steps, 0.0)
        for i in range(totals.shape[1]):
            lowest = highest = 0
            cost = by_zone[0, i]
            steps[0] += cost
            while lowest < count:
                place = crossing(thresholds[lowest], totals[LOW, i], first, width)
                opens = crossing(thresholds[highest], totals[HIGH, i], first, width) if highest < count else width + 1
                if opens <= place:
                    place, highest = opens, highest + 1
                else:
                    lowest += 1
                cheapest = by_zone[lowest, i]
                for zone in range(lowest + 1, highest + 1):
                    cheapest = by_zone[zone, i] if by_zone[zone, i] < cheapest else cheapest
                steps[place] += cheapest - cost
                cost = cheapest
        for b in range(1, width):
            steps[b] += steps[b - 1]
