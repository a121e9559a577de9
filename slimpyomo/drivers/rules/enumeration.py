"""Proving a small rule set: try every choice of all its rules but the longest, and find that one by exact pricing.

It knows only the objective and the limits on complexity. Other constraints can only remove rule sets, so its least
value is a bound under any block.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, islice

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import COMPLEXITY, RULE_COUNT
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.rules.conditions import pack
from slimpyomo.kernels.rules.conjunctions import Best, PricingProblem, Stack, explore
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.solvers.program import least_activity

_MOST_CHOICES = 200_000
_MOST_WORK = 2e13  # conjunctions times rows, nearly all of which pricing prunes
_BATCH, _WORK_IN_A_SLICE = 64, 10_000_000

Start = tuple[tuple[Rule, ...], int]  # some rules, and the most conditions of one more that is at least as long


def is_small(search: RuleSearch) -> bool:
    form, choices, work = search.standard_form, 0.0, 0.0
    for lengths, longest in _shapes(search):
        ways = math.prod(math.comb(len(form.allowed), length) for length in lengths)
        choices, work = choices + ways, work + ways * math.comb(len(form.allowed), longest) * len(form.master.once)
        if choices > _MOST_CHOICES or work > _MOST_WORK:
            return False
    return bool((form.gauges.each[0] >= 0).all() and (form.cost[[COMPLEXITY, RULE_COUNT]] >= 0).all())


def try_every_rule_set(search: RuleSearch, clock: Clock) -> None:
    enumeration, starts = _Enumeration(search, clock), _starts(search)
    with ThreadPoolExecutor(search.settings.threads) as pool:
        while batch := list(islice(starts, _BATCH)):
            for found in list(pool.map(enumeration.best_with_one_more, batch)):
                enumeration.keep(*found)
            search.report()
            if clock.expired:
                return
    search.raise_bound(min(enumeration.least - 1e-12, search.objective), "trying every rule set that could be better")


def _shapes(search: RuleSearch, lengths: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], int]]:
    """Yield the rising lengths of all rules but the last, with the most conditions that the last may have."""
    form = search.standard_form
    longest, shortest = min(form.longest, form.most_complex - sum(lengths) - len(lengths) - 1), max(lengths, default=1)
    if longest >= shortest and len(lengths) < form.most_rules:
        yield lengths, longest
        for length in range(shortest, longest + 1):
            yield from _shapes(search, (*lengths, length))


def _starts(search: RuleSearch) -> Iterator[Start]:
    allowed = search.standard_form.allowed.tolist()

    def choices(lengths: tuple[int, ...]) -> Iterator[tuple[Rule, ...]]:
        for earlier in choices(lengths[:-1]) if len(lengths) > 1 else [()]:
            for rule in combinations(allowed, lengths[-1]):
                if not earlier or (len(rule), rule) > (len(earlier[-1]), earlier[-1]):
                    yield *earlier, rule

    for lengths, longest in sorted(_shapes(search), key=lambda shape: shape[1]):
        for rules in choices(lengths) if lengths else [()]:
            yield rules, longest


class _Enumeration:
    """`least` is the lowest objective so far, whether or not the blocks allow the rule set that has it."""

    def __init__(self, search: RuleSearch, clock: Clock) -> None:
        form, (once, each, rest, cap) = search.standard_form, search.standard_form.gauges
        self.search, self.clock, self.conditions = search, clock, form.master.conditions
        self.once, self.each = once[0], each[0]
        self.of_a_condition = float(form.cost[COMPLEXITY])
        self.of_a_rule = self.of_a_condition + float(form.cost[RULE_COUNT])
        box = np.array(form.root)
        box[:, [COMPLEXITY, RULE_COUNT]] = 0.0
        self.empty = float(least_activity(rest, box)[0] - cap[0])
        self.least = min(search.objective, self.empty)

    def keep(self, value: float, rules: tuple[Rule, ...]) -> None:
        if value < self.least:
            self.least = value
            self.search.offer(rules)

    def best_with_one_more(self, start: Start) -> tuple[float, tuple[Rule, ...]]:
        """Return the least objective of the rules with one more, if that is below `least`."""
        rules, longest = start
        hits = self.search.standard_form.master.covers(rules).sum(axis=0)
        value = self.empty + self.once @ (hits > 0) + self.each @ hits
        value += self.of_a_rule * (len(rules) + 1) + self.of_a_condition * sum(map(len, rules))
        gain: Floats = -(self.once * (hits == 0) + self.each)
        floor = float(value - self.least + max(self.search.step / 2, 1e-13))
        if gain[gain > 0].sum() <= floor:
            return math.inf, ()
        allowed = self.search.standard_form.allowed
        problem = PricingProblem(gain, np.zeros(0), pack(gain != 0), allowed, longest, self.of_a_condition)
        stack, best = Stack.build(problem), Best.build(1, longest, floor)
        while not explore(self.conditions, problem, stack, best, 0, 1, floor, _WORK_IN_A_SLICE):
            if self.clock.expired:
                break
        return min(((value - gained, (*rules, rule)) for gained, rule in best.found()), default=(math.inf, ()))
