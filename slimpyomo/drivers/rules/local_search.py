"""Local search on the model's own objective: drop a rule, price a new one on the rows left over, and walk."""

import math

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules.pricing import by_extension
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import COMPLEXITY, LONGEST, RULE_COUNT, SIZE
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.rules.conditions import pack
from slimpyomo.kernels.rules.conjunctions import PricingProblem
from slimpyomo.kernels.rules.walk import Terrain, Walker, walk
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.solvers.program import least_activity

_LONGEST = 24
_VISITS_PER_RULE = 4
_WARMTH = (0.05, 0.5)
_TOLERANCE = 0.5  # a worse rule set is kept with Boltzmann's odds at this many times the price of complexity


class LocalSearch:
    def __init__(self, search: RuleSearch) -> None:
        self.search, self.standard_form = search, search.standard_form
        self.conditions, self.longest = self.standard_form.master.conditions, min(self.standard_form.longest, _LONGEST)
        self.random = np.random.default_rng(search.settings.seed)
        self.terrain = self._terrain()
        self.prices = np.r_[search.unit, np.full(len(self.terrain.cap) - 1, 0.1)]
        self.rules: list[Rule] = []
        self.value = self.record = math.inf
        self.rounds = self.improved_in = 0

    def run(self, clock: Clock, patience: float, least_rounds: float = 0) -> None:
        """Search until time is up, or until nothing has improved for a number of rounds that `patience` scales."""
        search, most_complex = self.search, self.standard_form.most_complex
        search.note_step("local search")
        if search.best is not None and max(map(len, search.best_rules), default=0) <= self.longest:
            self.rules, self.value = list(search.best_rules), self._value_of_best()
        least_rounds += self.rounds
        while not clock.expired and not (search.settings.gap == math.inf and search.is_proved):
            in_reach = min(most_complex, 10 + 2 * sum(1 + len(rule) for rule in self.rules))
            wait = max(10 * in_reach + 50, self.improved_in) * (min(patience, 0.5) if search.is_proved else patience)
            if self.rounds > max(least_rounds, self.improved_in + wait):
                return
            self.rounds += 1
            self._walk_from(self._perturbed())
            search.report()

    def _value_of_best(self) -> float:
        assert self.search.best is not None
        best, gauges = self.search.best, self.standard_form.gauges
        own = (
            gauges.rest[[0]].toarray()[0, self.standard_form.settled.stop :]
            @ best.values[self.standard_form.settled.stop :]
        )
        self.record = best.objective + gauges.cap[0] - own + self.terrain.tie_break * best.values[COMPLEXITY]
        return self.record

    def _perturbed(self) -> list[Rule]:
        """Return the current rules less a few, and a new one last."""
        rules, random = [self.rules[k] for k in self.random.permutation(len(self.rules))], self.random
        start: Rule = ()
        if rules and random.random() < 0.4:  # a variation on a rule, to cover rows next to it
            start = tuple(random.permutation(rules[0])[: random.integers(len(rules[0]))].tolist())
        elif self.rules and self.longest > 1 and random.random() < 0.5:
            start = (int(random.choice(self.terrain.allowed)),)
        dropped = max(len(rules) + 1 - self.standard_form.most_rules, random.choice(3, p=(0.6, 0.3, 0.1)))
        rules = rules[: max(0, len(rules) - dropped)]
        for _ in range(max(1, dropped) if len(rules) + dropped <= self.standard_form.most_rules else 1):
            rules.append(self._new_rule(rules, start))
            start = ()
        return rules

    def _new_rule(self, rules: list[Rule], start: Rule) -> Rule:
        terrain, random = self.terrain, self.random
        mix = np.r_[1.0, self.prices[1:] * random.random(len(self.prices) - 1) ** 2]
        gain, alone = -(mix @ terrain.once), self.conditions.everyone.copy()
        for rule in rules:
            alone &= ~self.conditions.meeting(rule)
        if terrain.has_each.any():
            gain = gain * self.conditions.unpack(alone) - mix @ terrain.each
            alone = pack(gain != 0)
        allowed = terrain.allowed
        if self.rules and random.random() < 0.5:
            allowed = allowed[random.random(len(allowed)) < 0.5]
        price = float(self.prices[0] * random.random())
        problem = PricingProblem(gain, np.zeros(0), alone, allowed, self.longest, price)
        found = by_extension(self.conditions, problem, -1e18, 1, 2, [math.exp(random.uniform(-0.7, 1.5))], start)
        return found[0][1] if found else (int(random.choice(terrain.allowed)),)

    def _walk_from(self, rules: list[Rule]) -> None:
        search, table = self.search, np.full((len(rules), self.longest), -1, np.int64)
        for row, rule in zip(table, rules, strict=True):
            row[: len(rule)] = self.random.permutation(rule)
        walker = Walker(
            table, (table >= 0).sum(axis=1), self.prices, self.random.integers(2**63, size=1, dtype=np.uint64)
        )
        best, warmth = np.full_like(table, -1), self.random.uniform(*_WARMTH)
        visits = _VISITS_PER_RULE * len(rules) + 8
        value = walk(self.conditions, self.terrain, walker, visits, warmth, search.unit, best)
        if value == math.inf:
            if self.value == math.inf or self.random.random() < 0.2:  # cross ground that the blocks forbid
                last = (row[:length] for row, length in zip(table.tolist(), walker.lengths.tolist(), strict=True))
                self.rules = [tuple(sorted(set(rule))) for rule in last if rule]
                search.remember(self.rules)
            return
        rules = [tuple(sorted({j for j in row if j >= 0})) for row in best.tolist() if row[0] >= 0]
        if value < self.record - 1e-13:
            before = search.best
            if not search.offer(rules) and search.complete(rules) is None:
                search.remember(rules)
                self._pin_other_variables()
                return
            self.record = value
            if search.best is not before:
                self.improved_in = self.rounds
        if value < self.value - _TOLERANCE * max(self.prices[0], search.unit) * math.log1p(-self.random.random()):
            self.rules, self.value = rules, value
            search.remember(rules)

    def _pin_other_variables(self) -> None:
        """Fix the blocks' own variables at the incumbent's values, or at random ones.

        Until then each gauge assumes the values that suit it best, and those may contradict each other.
        """
        box, best, own = self.standard_form.box.copy(), self.search.best, slice(self.standard_form.settled.stop, None)
        if box[:, own].size and np.isfinite(box[:, own]).all():
            drawn = self.random.uniform(box[0, own], box[1, own])
            drawn = np.where(self.standard_form.integer[own], drawn.round(), drawn)
            box[:, own] = best.values[own] if best is not None and self.random.random() < 0.5 else drawn
            self.terrain = self.terrain._replace(cap=self._caps(box))

    def _caps(self, box: Floats) -> Floats:
        """Return each gauge's cap, once the variables that the walk does not follow have their most helpful values."""
        gauges, box = self.standard_form.gauges, box.copy()
        box[:, :LONGEST] = box[:, SIZE : self.standard_form.settled.stop] = 0
        return np.r_[0.0, ((gauges.cap - least_activity(gauges.rest, box)) / self._scale)[1:]]

    def _terrain(self) -> Terrain:
        standard_form, (once, each, rest, _) = self.standard_form, self.standard_form.gauges
        counted = rest[:, : standard_form.asked.stop].toarray()
        # A unit of excess is a whole rate, or ten conditions.
        self._scale = np.abs(once).sum(axis=1) + np.abs(each).sum(axis=1) + 10 * np.abs(counted).max(axis=1)
        self._scale[0], self._scale[self._scale == 0] = 1.0, 1.0
        once, each, counted = (part / self._scale[:, None] for part in (once, each, counted))
        return Terrain(
            once,
            each,
            once.any(axis=1) | each.any(axis=1),
            each.any(axis=1),
            counted[:, standard_form.selected] + counted[:, [SIZE]],
            counted[:, standard_form.asked].copy(),
            counted[:, COMPLEXITY] + counted[:, RULE_COUNT],
            counted[:, COMPLEXITY].copy(),
            self._caps(standard_form.box),
            standard_form.raw_column_of,
            standard_form.allowed,
            standard_form.most_complex,
            self.search.unit / (4 * standard_form.most_complex),
        )
