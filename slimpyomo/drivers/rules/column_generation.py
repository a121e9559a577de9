r"""The LP relaxation of a master problem over all rules, and the bound that exact pricing draws from it.

With w_k the use of rule k, hits_u = sum_k a_uk w_k, and at most R rules, coverage is relaxed to

    hits_u / R <= covered_u <= hits_u

Blocks' constraints over coverage stay in, with their other variables at the most helpful values; other constraints are
dropped. The bound is the Lagrangian at the LP's duals, so it holds however roughly the LP was solved.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules.pricing import Found, by_extension
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import COMPLEXITY, RULE_COUNT
from slimpyomo.kernels.rules.conditions import pack
from slimpyomo.kernels.rules.conjunctions import PricingProblem
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.solvers.growing_program import GrowingProgram
from slimpyomo.solvers.program import least_activity

_MOST_SAMPLED_ROWS = 1500
_COLUMNS_A_PATIENCE = 10
_WIDTHS = (5, 100)  # of the beam; the wide one saves rounds of exact pricing
_SEEDS = 100
_PRICE_OF_EXCESS = 1e3  # a constraint that the columns so far cannot meet is broken at this price
_WORTH_ADDING = 1e-6

ExactPricing = Callable[[PricingProblem, float, Clock], Found]


class Duals(NamedTuple):
    """In units of `search.unit`: a rule's reduced cost is `per_rule` less its value under `problem`."""

    problem: PricingProblem
    per_rule: float
    base: float  # the objective of a rule set is at least this, plus the reduced costs of its rules


class Relaxation:
    """With `for_bound` off, the LP only proposes rules: it samples rows, and counts a mistake once for every rule."""

    def __init__(self, search: RuleSearch, for_bound: bool) -> None:
        self.search, self.standard_form = search, search.standard_form
        standard_form, (once, each, rest, cap) = self.standard_form, self.standard_form.gauges
        assert standard_form.root is not None
        rates = np.maximum(rest[[0]].toarray()[0, [COMPLEXITY, RULE_COUNT]], 0)
        cap = cap - least_activity(rest, standard_form.root)
        cap[0] += rates @ standard_form.root[0, [COMPLEXITY, RULE_COUNT]]
        can_bind = (once.any(axis=1) | each.any(axis=1)) & np.isfinite(cap)  # an unbounded slack meets any constraint
        kept = np.r_[0, 1 + np.flatnonzero(can_bind[1:])]
        scale = np.abs(once[kept]).max(axis=1) + np.abs(each[kept]).max(axis=1)
        scale[0] = search.unit
        once, each, cap = once[kept] / scale[:, None], each[kept] / scale[:, None], cap[kept] / scale
        self.rates, self.constant = rates / search.unit, -cap[0]

        # A row whose coverage nothing gains from sits at its lower link, so it becomes a cost of the rules.
        gains = (once < 0).any(axis=0)
        overlap = standard_form.most_rules if for_bound else 1
        self.each, self.rows = each + once * ~gains / overlap, np.flatnonzero(gains)
        self.is_exact = overlap == standard_form.most_rules or not once[:, ~gains].any()
        if not for_bound and len(self.rows) > _MOST_SAMPLED_ROWS:
            self.rows = np.random.default_rng(search.settings.seed).choice(self.rows, _MOST_SAMPLED_ROWS, False)
            once, self.is_exact = once * gains.sum() / _MOST_SAMPLED_ROWS, False
        self.both_ways = np.flatnonzero((once[:, self.rows] > 0).any(axis=0))
        links = sparse.eye_array(len(self.rows), format="csr")
        limits, counts = sparse.csr_array(once[1:, self.rows]), sparse.csr_array((2, len(self.rows)))
        self.covered = sparse.vstack(
            [links, -standard_form.most_rules * links[self.both_ways], limits, counts], format="csc"
        )
        self.covered_cost, self.linked = once[0, self.rows], len(self.rows) + len(self.both_ways)
        self.caps = np.r_[np.zeros(self.linked), cap[1:], standard_form.most_complex, standard_form.most_rules]

        self.program = GrowingProgram(self.caps)
        self.program.add_columns(self.covered_cost, self.covered, 1.0)
        excess = -sparse.eye_array(len(self.caps), len(cap) - 1, k=-self.linked, format="csc")
        self.program.add_columns(np.full(len(cap) - 1, _PRICE_OF_EXCESS), excess, np.inf)
        self.rules: list[Rule] = []
        self.duals: Duals | None = None
        self.most_value: float | None = None  # of any rule under `duals`, once exact pricing has found it
        self._add(list(search.pool)[-_SEEDS:] or [(int(standard_form.allowed[0]),)])

    def generate(self, clock: Clock, exact_pricing: ExactPricing | None, with_heuristic: bool = True) -> bool:
        """Add rules until pricing finds none that helps. Return whether that point was reached."""
        search, conditions = self.search, self.standard_form.master.conditions
        widths = () if not with_heuristic else _WIDTHS if exact_pricing else _WIDTHS[:1]
        while not clock.expired and not search.is_proved and (duals := self._solve(clock)) is not None:
            floor = duals.per_rule + _WORTH_ADDING
            beams = (by_extension(conditions, duals.problem, floor, _COLUMNS_A_PATIENCE, width) for width in widths)
            if not any(self._add([rule for _, rule in found]) or clock.expired for found in beams):
                if exact_pricing is None:
                    return True
                found, is_complete = exact_pricing(duals.problem, duals.per_rule, clock)
                if is_complete:
                    self._take_bound(duals, found[0][0] if found else duals.per_rule)
                if not self._add([rule for value, rule in found if value > floor]):
                    return is_complete
            search.report()
        return False

    def _take_bound(self, duals: Duals, most_value: float) -> None:
        self.most_value = max(most_value, duals.per_rule)
        if self.is_exact:
            bound = duals.base + self.standard_form.most_rules * (duals.per_rule - self.most_value)
            self.search.raise_bound(self.search.unit * (bound - 1e-9), "the LP with exact pricing")

    def _solve(self, clock: Clock) -> Duals | None:
        vertex = self.program.solve(lambda: clock.expired)
        if vertex is None:
            return None
        uses = vertex.values[-len(self.rules) :]
        self.search.remember(self.rules[k] for k in np.argsort(uses).tolist() if uses[k] > 1e-6)
        prices, standard_form = vertex.prices, self.standard_form
        gain = -(np.r_[1.0, prices[self.linked : -2]] @ self.each)
        gain[self.rows] += prices[: len(self.rows)]
        gain[self.rows[self.both_ways]] -= prices[len(self.rows) : self.linked]
        per_unit, per_rule = (self.rates + prices[-2:]).tolist()
        base = self.constant - prices @ self.caps + np.minimum(self.covered_cost + prices @ self.covered, 0).sum()
        problem = PricingProblem(
            gain, np.zeros(0), pack(gain != 0), standard_form.allowed, standard_form.longest, per_unit
        )
        self.duals, self.most_value = Duals(problem, per_unit + per_rule, float(base)), None
        return self.duals

    def _add(self, rules: Sequence[Rule]) -> bool:
        known = set(self.rules)
        rules = [rule for rule in rules if rule not in known]
        if rules:
            covers, complexity = self.standard_form.master.covers(rules), np.array([1.0 + len(rule) for rule in rules])
            totals, hits = self.each @ covers.T, sparse.csr_array(covers[:, self.rows].T, dtype=np.float64)
            dense = sparse.csr_array(np.vstack([totals[1:], complexity, np.ones(len(rules))]))
            matrix = sparse.vstack([-hits, hits[self.both_ways], dense], format="csc")
            self.program.add_columns(totals[0] + self.rates[0] * complexity + self.rates[1], matrix, np.inf)
            self.rules += rules
        return bool(rules)
