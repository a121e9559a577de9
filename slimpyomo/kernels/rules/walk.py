"""A random walk over rule sets, which redraws one condition of one rule at a time."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Flags, Floats, Ints, Words
from slimpyomo.kernels.compile import entry, inner, simd, variable
from slimpyomo.kernels.rules.conditions import CELLS, Conditions, kept, lowest_row, meet, tally, total_tallied

_SLACK = 1e-10
_PENALTIES = (1e-3, 1e3)


class Terrain(NamedTuple):
    """Linear functions of a rule set, called gauges. The first is minimized, and each other is at most its cap."""

    once: Floats  # gauges by rows: paid if any rule covers the row
    each: Floats  # gauges by rows: paid for every rule that does
    has_rows: Flags  # by gauge: whether `once` or `each` holds anything
    has_each: Flags
    by_condition: Floats  # gauges by conditions: paid if any rule has it
    by_raw_column: Floats  # likewise
    per_rule: Floats
    per_condition: Floats
    cap: Floats
    raw_column_of: Ints
    allowed: Ints
    most_complex: int
    tie_break: float  # the least price of a unit of complexity


class Walker(NamedTuple):
    rules: Ints  # rules by places
    lengths: Ints  # 0 for a rule that was dropped
    prices: Floats  # of a unit of complexity, then of a unit of excess on each other gauge; they adapt
    random: Words


class _Usage(NamedTuple):
    totals: Floats  # by gauge
    conditions: Ints  # how many rules have each
    raw_columns: Ints


@inner
def _uniform(state: Words) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) / 2.0**53


@inner
def _use(terrain: Terrain, usage: _Usage, j: int, change: int) -> None:
    """Count one more use of a condition, or one fewer."""
    raw_column, edge = terrain.raw_column_of[j], 0 if change > 0 else 1
    for t in range(len(usage.totals)):
        first_or_last = terrain.by_condition[t, j] * (usage.conditions[j] == edge)
        first_or_last += terrain.by_raw_column[t, raw_column] * (usage.raw_columns[raw_column] == edge)
        usage.totals[t] += change * (terrain.per_condition[t] + first_or_last)
    usage.conditions[j] += change
    usage.raw_columns[raw_column] += change


@inner
def _cover(terrain: Terrain, totals: Floats, rows: Words, alone: Words, change: int) -> None:
    """Count a rule that covers these rows, or take it off. No other rule covers the rows in `alone`."""
    for t in range(len(totals)):
        total = terrain.per_rule[t]
        for word in range(len(rows) * terrain.has_rows[t]):
            bits = rows[word] & alone[word]
            while bits:
                total += terrain.once[t, lowest_row(word, bits)]
                bits &= bits - np.uint64(1)
            bits = rows[word] if terrain.has_each[t] else np.uint64(0)
            while bits:
                total += terrain.each[t, lowest_row(word, bits)]
                bits &= bits - np.uint64(1)
        totals[t] += change * total


@simd
def _remove(rows: Words, covered: Words) -> None:
    for word in range(len(rows)):
        rows[word] &= ~covered[word]


@inner
def _energy(terrain: Terrain, prices: Floats, totals: Floats) -> float:
    energy = totals[0]
    for t in range(1, len(totals)):
        energy += prices[t] * max(0.0, totals[t] - terrain.cap[t])
    return energy


@simd
def _options(
    conditions: Conditions,
    terrain: Terrain,
    prices: Floats,
    usage: _Usage,
    rule: Ints,
    length: int,
    alone: Words,
    rows: Words,
    sums: Floats,
    energies: Floats,
) -> None:
    """Write the energy of the rule with each allowed condition added, and last of all with none."""
    count = len(terrain.allowed)
    for k in range(count + 1):
        energies[k] = 0.0
    for t in range(len(usage.totals)):
        for k in range(len(sums)):
            sums[k] = 0.0
        if terrain.has_rows[t]:
            meet(conditions, alone, rule, length, rows)
            tally(conditions, rows, terrain.once[t], sums, variable(0))
        if terrain.has_each[t]:
            meet(conditions, conditions.everyone, rule, length, rows)
            tally(conditions, rows, terrain.each[t], sums, variable(0))
        base = usage.totals[t] + terrain.per_rule[t] - terrain.cap[t]
        for k in range(count):
            j = terrain.allowed[k]
            raw_column = terrain.raw_column_of[j]
            total = base + kept(conditions, j, sums, variable(0)) + terrain.per_condition[t]
            total += terrain.by_condition[t, j] * (usage.conditions[j] == 0)
            total += terrain.by_raw_column[t, raw_column] * (usage.raw_columns[raw_column] == 0)
            energies[k] += total if t == 0 else prices[t] * max(0.0, total)
        total = base + total_tallied(sums, variable(0))
        energies[count] += total if t == 0 else prices[t] * max(0.0, total)


@inner
def _draw(energies: Floats, price: float, heat: float, must_add: bool, random: Words) -> int:
    """Draw an option with Boltzmann's odds. A condition must do better than none, and then pay its price."""
    none = len(energies) - 1
    ceiling = np.inf if must_add else energies[none] - 1e-13
    energies[none] = np.inf if must_add else energies[none] - price
    least = energies[none]
    for k in range(none):
        least = min(least, energies[k])
    choice, total = none, 0.0
    for k in range(none + 1):
        if energies[k] <= least + 8 * heat and (k == none or energies[k] < ceiling):
            odds = np.exp((least - energies[k]) / heat)
            total += odds
            if _uniform(random) * total <= odds:
                choice = k
    return choice


@inner
def _adapt(terrain: Terrain, prices: Floats, totals: Floats, complexity: int, rate: float) -> bool:
    """Raise the price of whatever is over its limit, and lower the others. Return whether all is within limits."""
    is_feasible = complexity <= terrain.most_complex
    if complexity != terrain.most_complex:
        prices[0] = min(max(prices[0] / rate if is_feasible else prices[0] * rate, terrain.tie_break), 1.0)
    for t in range(1, len(totals)):
        holds = totals[t] <= terrain.cap[t] + _SLACK
        prices[t] = min(max(prices[t] / rate**0.5 if holds else prices[t] * rate, _PENALTIES[0]), _PENALTIES[1])
        is_feasible &= holds
    return is_feasible


@entry
def walk(
    conditions: Conditions, terrain: Terrain, walker: Walker, visits: int, warmth: float, unit: float, best: Ints
) -> float:
    """Visit the rules in turn, the last first, while the temperature falls from `warmth` times the price to 0.

    The best feasible rule set on the way goes in `best`, padded with -1. Return its value, or infinity.
    """
    rules, lengths, prices = walker.rules, walker.lengths, walker.prices
    count, gauges = len(lengths), len(prices)
    sums, energies = np.zeros(CELLS * conditions.cell.shape[1]), np.zeros(len(terrain.allowed) + 1)
    usage = _Usage(
        np.zeros(gauges),
        np.zeros(len(terrain.raw_column_of), np.int64),
        np.zeros(terrain.by_raw_column.shape[1], np.int64),
    )
    alone, rows = conditions.everyone.copy(), conditions.everyone.copy()
    covers = np.zeros((count, len(rows)), np.uint64)
    on, off, complexity, least = variable(1), variable(-1), variable(0), np.inf
    for r in range(count):
        meet(conditions, conditions.everyone, rules[r], lengths[r], covers[r])
        _cover(terrain, usage.totals, covers[r], alone, on)
        _remove(alone, covers[r])
        for k in range(lengths[r]):
            _use(terrain, usage, rules[r, k], on)
        complexity += 1 + lengths[r]
    rate = 1.0 + 2.0 / (count + 4)
    for visit in range(visits):
        r = count - 1 - visit % count
        rule, length = rules[r], lengths[r]
        if length == 0:
            continue
        heat = max(prices[0], unit) * (1e-3 + warmth * max(0.0, 1 - 1.5 * visit / visits))
        meet(conditions, conditions.everyone, rule, variable(0), alone)
        for other in range(count):
            if other != r and lengths[other] > 0:
                _remove(alone, covers[other])
        _cover(terrain, usage.totals, covers[r], alone, off)
        complexity -= 1 + length
        for step in range(lengths[r] + 1):
            if step > 0:  # the first step may add a condition, and each other redraws the oldest
                _use(terrain, usage, rule[0], off)
                length -= 1
                for k in range(length):
                    rule[k] = rule[k + 1]
            if length < len(rule):
                _options(conditions, terrain, prices, usage, rule, length, alone, rows, sums, energies)
                choice = _draw(energies, prices[0], heat, length == 0, walker.random)
                if choice < len(terrain.allowed):
                    rule[length] = terrain.allowed[choice]
                    _use(terrain, usage, rule[length], on)
                    length += 1
        meet(conditions, conditions.everyone, rule, length, covers[r])
        for k in range(length):
            _use(terrain, usage, rule[k], off)
        without = _energy(terrain, prices, usage.totals)
        for k in range(length):
            _use(terrain, usage, rule[k], on)
        _cover(terrain, usage.totals, covers[r], alone, on)
        if _energy(terrain, prices, usage.totals) + prices[0] * (1 + length) < without or visit == 0:
            complexity += 1 + length
        else:
            _cover(terrain, usage.totals, covers[r], alone, off)
            for k in range(length):
                _use(terrain, usage, rule[k], off)
            length = variable(0)
        lengths[r] = length
        value = usage.totals[0] + terrain.tie_break * complexity
        if _adapt(terrain, prices, usage.totals, complexity, rate) and value < least:
            least = value
            for other in range(count):
                for k in range(len(rule)):
                    best[other, k] = rules[other, k] if k < lengths[other] else -1
    return least
