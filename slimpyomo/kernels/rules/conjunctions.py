"""The conjunction whose rows weigh most, by a beam and by branch and bound. It prices rules and finds heavy sets."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Floats, Ints, Words
from slimpyomo.kernels.compile import entry, inner, simd, variable
from slimpyomo.kernels.rules.conditions import (
    CELLS,
    Conditions,
    intersect,
    kept,
    lowest_row,
    meet,
    tally,
    total_tallied,
)

_FRESH = -2


class PricingProblem(NamedTuple):
    """Maximize the gains of the rows that meet a conjunction, less `price` for each of its conditions.

    Any sizes must add up to between `least` and `most`. The search skips a condition that removes no more negative
    gain than its price. It skips only one that removes no row if there is a `most`, or if there are sizes but no
    ranking, which is how to list all conjunctions above a floor.
    """

    gain: Floats  # by row
    size: Floats  # by row, in integers; or empty
    rows: Words  # those that count
    allowed: Ints  # conditions
    longest: int
    price: float
    least: float = 0.0
    most: float = np.inf
    is_ranked: bool = False  # the rows come in falling order of gain / size


class Best(NamedTuple):
    """The best conjunctions so far. A place is free while its rule is all -1; its value is the one to beat."""

    values: Floats
    rules: Ints

    @classmethod
    def build(cls, count: int, longest: int, floor: float) -> "Best":
        return cls(np.full(count, float(floor)), np.full((count, longest), -1, np.int64))

    def found(self) -> list[tuple[float, tuple[int, ...]]]:
        pairs = zip(self.values.tolist(), self.rules.tolist(), strict=True)
        return [(value, tuple(sorted(j for j in rule if j >= 0))) for value, rule in pairs if rule[0] >= 0]


class Stack(NamedTuple):
    """Where a depth-first search stands. Level k has k conditions, and lists those that may come next."""

    depth: Ints
    path: Ints
    rows: Words
    children: Ints
    reach: Floats  # the positive gain that each child keeps
    listed: Ints
    visited: Ints

    @classmethod
    def build(cls, problem: PricingProblem) -> "Stack":
        levels, width = problem.longest + 1, len(problem.allowed)
        path, listed, visited = (np.zeros(levels, np.int64) for _ in range(3))
        rows, children = np.tile(problem.rows, (levels, 1)), np.zeros((levels, width), np.int64)
        return cls(np.array([_FRESH], np.int64), path, rows, children, np.zeros((levels, width)), listed, visited)


@inner
def _keep(best: Best, value: float, path: Ints, length: int, distinct: bool) -> float:
    """Put a conjunction in the worst place, and return the new value to beat. Equal values may count as repeats."""
    worst, is_repeat = 0, False
    for k in range(len(best.values)):
        is_repeat |= distinct and abs(best.values[k] - value) <= 1e-12 * abs(value)
        if best.values[k] < best.values[worst]:
            worst = k
    if not is_repeat:
        best.values[worst] = value
        for k in range(best.rules.shape[1]):
            best.rules[worst, k] = path[k] if k < length else -1
    return _to_beat(best)


@inner
def _to_beat(best: Best) -> float:
    least = np.inf
    for value in best.values:
        least = min(least, value)
    return least


@simd
def _weigh(
    conditions: Conditions,
    problem: PricingProblem,
    rows: Words,
    candidates: Ints,
    sums: Floats,
    out: Floats,
    is_root: bool,
) -> int:
    """Write each candidate's positive gain, negative gain and size in `out`, and return the work done.

    A candidate that is of no use here, nor further down, gets a positive gain of minus infinity.
    """
    span, is_sized = len(sums) // 3, len(problem.size) > 0
    for k in range(3 * span if is_sized else 2 * span):
        sums[k] = 0.0
    count = tally(conditions, rows, problem.gain, sums, span)
    if is_sized:
        count += tally(conditions, rows, problem.size, sums[2 * span :], variable(0))
    all_negative, all_size = total_tallied(sums, span), total_tallied(sums, 2 * span)
    any_row_counts = is_sized and (problem.most < np.inf or not problem.is_ranked)
    for k in range(len(candidates)):
        j = candidates[k]
        negative, size = kept(conditions, j, sums, span), kept(conditions, j, sums, 2 * span) if is_sized else 0.0
        helps = size < all_size if any_row_counts else negative - all_negative > problem.price - 1e-14 * all_negative
        is_useful = (helps or is_root) and size >= problem.least
        out[0, k], out[1, k], out[2, k] = (
            kept(conditions, j, sums, variable(0)) if is_useful else -np.inf,
            negative,
            size,
        )
    return count * conditions.cell.shape[1] + 8 * len(candidates) + len(rows) + span


@inner
def _knapsack(problem: PricingProblem, rows: Words) -> float:
    """Return the most that any subset of ranked rows can gain within the limits on size, if rows could be split."""
    gain, size = 0.0, 0.0
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = lowest_row(word, bits)
            bits &= bits - np.uint64(1)
            room = (problem.most if problem.gain[row] > 0 else problem.least) - size
            if room < problem.size[row]:
                return gain + problem.gain[row] * max(room, 0.0) / problem.size[row]
            gain, size = gain + problem.gain[row], size + problem.size[row]
    return gain


@entry
def explore(
    conditions: Conditions,
    problem: PricingProblem,
    stack: Stack,
    best: Best,
    shard: int,
    shards: int,
    floor: float,
    work: int,
) -> bool:
    """Go on with one shard of the exact search for about so much work. Return whether it is finished.

    No extension of a conjunction gains more than its positive rows do. Children are tried from the narrowest to the
    widest, each with the later ones only, so the weak conditions head the small subtrees.
    """
    sums = np.zeros(3 * CELLS * conditions.cell.shape[1])
    weighed = np.zeros((3, len(problem.allowed)))
    depth, floor = stack.depth[0], max(floor, _to_beat(best))
    while depth != -1 and work > 0:
        level, candidates = variable(0), problem.allowed
        if depth != _FRESH:
            k, level = stack.visited[depth], depth + 1
            if k >= stack.listed[depth] - 1:
                depth -= 1
                continue
            stack.visited[depth] += shards if depth == 0 else 1
            if stack.reach[depth, k] - problem.price * (level + 1) <= floor:
                continue
            stack.path[depth], candidates = stack.children[depth, k], stack.children[depth, k + 1 : stack.listed[depth]]
            intersect(stack.rows[level], stack.rows[depth], conditions.bits[stack.path[depth]])
            if problem.is_ranked and _knapsack(problem, stack.rows[level]) - problem.price * (level + 1) <= floor:
                work -= len(problem.rows) + 50
                continue
        work -= _weigh(conditions, problem, stack.rows[level], candidates, sums, weighed, level == 0)
        count = 0
        for k in range(len(candidates)):
            reach = weighed[0, k]
            value = reach + weighed[1, k] - problem.price * (level + 1)
            if value > floor and weighed[2, k] <= problem.most and (level > 0 or shard == 0):
                stack.path[level] = candidates[k]
                floor = max(floor, _keep(best, value, stack.path, level + 1, level < 0))
            if level + 1 < problem.longest and (level == 0 or reach - problem.price * (level + 2) > floor):
                place = count  # at the root all are listed, so that every shard sees one order
                while place > 0 and stack.reach[level, place - 1] > reach:
                    stack.reach[level, place] = stack.reach[level, place - 1]
                    stack.children[level, place] = stack.children[level, place - 1]
                    place -= 1
                stack.reach[level, place], stack.children[level, place] = reach, candidates[k]
                work -= count - place
                count += 1
        stack.listed[level], stack.visited[level], depth = count, shard if level == 0 else 0, level
    stack.depth[0] = depth
    return depth == -1


@entry
def extend(
    conditions: Conditions, problem: PricingProblem, start: Ints, width: int, patience: float, best: Best
) -> None:
    """Extend a conjunction a condition at a time, keeping the `width` most promising of each length.

    Negative gain is discounted while it outweighs the positive, since later conditions can still remove it. The
    lower `patience` is, the more so.
    """
    sums = np.zeros(3 * CELLS * conditions.cell.shape[1])
    weighed = np.zeros((3, len(problem.allowed)))
    rows, path = problem.rows.copy(), np.full(problem.longest, -1, np.int64)
    for k in range(len(start)):
        path[k] = start[k]
    beam = Best(np.zeros(1), path.copy().reshape((1, problem.longest)))
    floor = _to_beat(best)
    for level in range(len(start), problem.longest):
        following = Best(np.full(width, -np.inf), np.full((width, problem.longest), -1, np.int64))
        worst, discount = -np.inf, -1.0
        for node in range(len(beam.values)):
            if beam.values[node] == -np.inf:
                continue
            for k in range(level):
                path[k] = beam.rules[node, k]
            meet(conditions, problem.rows, path, level, rows)
            _weigh(conditions, problem, rows, problem.allowed, sums, weighed, level == 0)
            if discount < 0:
                positive, negative = total_tallied(sums, variable(0)), -total_tallied(sums, len(sums) // 3)
                discount = patience * positive / negative if patience * positive < negative else 1.0
            for k in range(len(problem.allowed)):
                path[level], reach = problem.allowed[k], weighed[0, k]
                value, promise = reach + weighed[1, k] - problem.price * (level + 1), reach + discount * weighed[1, k]
                if value > floor and weighed[2, k] <= problem.most:
                    floor = _keep(best, value, path, level + 1, level >= 0)
                if promise > worst and (problem.is_ranked or reach - problem.price * (level + 2) > floor):
                    worst = _keep(following, promise, path, level + 1, level >= 0)
        if discount < 0:
            return
        beam = following
