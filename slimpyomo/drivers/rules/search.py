"""The search for a rule set: the rules seen, and the range of the objective."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.drivers.core.search import Search
from slimpyomo.drivers.rules.standard_form import COMPLEXITY, LOSS, RuleStandardForm
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.solvers.program import least_activity


class RuleSearch(Search):
    ceiling = math.inf  # no rule set has a higher objective
    standard_form: RuleStandardForm

    def __init__(self, standard_form: RuleStandardForm, *terms: Any) -> None:
        super().__init__(standard_form, *terms)
        self.pool: dict[Rule, None] = {}  # candidates for the IP, the most recently useful last
        self._position = {name: j for j, name in enumerate(standard_form.data.features)}
        if standard_form.root is None:
            self.bound = math.inf
            return
        once, each, rest, cap = standard_form.gauges
        self.step = (
            standard_form.master.step
            * standard_form.cost[LOSS]
            * (not standard_form.cost[1:].any() and not standard_form.offset)
        )
        costs = np.abs(np.r_[once[0], each[0]])
        self.unit = float(np.median(costs[costs > 1e-15])) if (costs > 1e-15).any() else 1e-3  # a typical row's worth
        ends = [np.zeros(once.shape[1]), once[0] + each[0], once[0] + standard_form.most_rules * each[0]]
        self.ceiling = float(np.max(ends, axis=0).sum() - least_activity(-rest, standard_form.root)[0] - cap[0])
        self.least = float(np.min(ends, axis=0).sum() + least_activity(rest, standard_form.root)[0] - cap[0])
        self.bound, self.bound_source = self.rounded(self.least), "the best prediction for each distinct row"

    @property
    def best_rules(self) -> tuple[Rule, ...]:
        return () if self.best is None else self.best.candidate

    def rounded(self, bound: float) -> float:
        return math.inf if bound > self.ceiling + 1e-6 else super().rounded(bound)

    def complete(self, candidate: Iterable[Rule]) -> Completion | None:
        return super().complete(
            tuple(sorted(set(candidate))) if self.standard_form.prefers_less else self.as_printed(candidate)
        )

    def is_better(self, completion: Completion) -> bool:
        """Of two rule sets that tie, the less complex is better."""
        is_simpler = self.best is not None and completion.values[COMPLEXITY] < self.best.values[COMPLEXITY]
        return super().is_better(completion) or (is_simpler and completion.objective < self.objective + 1e-13)

    def offer(self, candidate: Iterable[Rule]) -> bool:
        if is_best := super().offer(candidate):
            self.remember(self.best_rules)
        return is_best

    def open_work(self) -> tuple[Rule, ...]:
        return tuple(self.pool)

    def take_up(self, work: tuple[Rule, ...]) -> None:
        """Keep the rules. The local search gets another seed, or it would walk the same way again."""
        self.remember(work)
        self.settings = self.settings._replace(seed=self.settings.seed + len(work))

    def remember(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self.pool[rule] = self.pool.pop(rule, None)

    def as_printed(self, rules: Iterable[Rule]) -> tuple[Rule, ...]:
        """Drop what a card would drop, so that no block is met by a condition that the card does not show."""
        master, rules = self.standard_form.master, sorted(set(rules))
        if master.generates_rules:
            columns = master.columns or master.data.features
            card = RuleSet(self.standard_form.named(rules), kind=master.form, cuts=master.cuts, columns=columns)
            if all(card.rules):
                rules = sorted(tuple(sorted(self._position[name] for name, _ in rule)) for rule in card.rules)
        return tuple(rules)
