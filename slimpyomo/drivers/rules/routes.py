"""The steps of a solve for a rule set, and the share of the time that each may take."""

import math
from functools import partial

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.family import Family
from slimpyomo.drivers.rules.certify import certify_rules
from slimpyomo.drivers.rules.choice import choose, is_affordable, rules_that_may_help
from slimpyomo.drivers.rules.close_pairs import bound_by_close_pairs
from slimpyomo.drivers.rules.column_generation import ExactPricing, Relaxation
from slimpyomo.drivers.rules.enumeration import is_small, try_every_rule_set
from slimpyomo.drivers.rules.local_search import LocalSearch
from slimpyomo.drivers.rules.pricing import Found, by_ip, exactly
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import read_rule_model
from slimpyomo.kernels.rules.conjunctions import PricingProblem
from slimpyomo.solvers.base import Solver

_HORIZON = 600.0  # the seconds that are shared out when there is no time limit
_COLUMNS_FROM_EXACT_PRICING = 50
_MOST_CANDIDATES = 400
# Rounds of local search are cheap on small data, so a rule set that stays unproved gets some more.
_ROUNDS_A_SECOND, _SIZE_OF_SPARE_ROUNDS = 50, 3e7


def _solve(search: RuleSearch, solver: Solver, method: str) -> None:
    search.offer([])
    if not search.standard_form.most_rules:
        search.raise_bound(search.objective, "limits that leave no room for a rule")
    elif not search.standard_form.master.generates_rules:
        choose(search, search.standard_form.linearized.model.pool.rules, solver, search.clock, "the master IP")
    else:
        (_search_and_prove if method == "auto" else _textbook)(search, solver)


def _share(search: RuleSearch, share: float) -> Clock:
    limit = search.clock.time_limit
    return search.clock.share(share * (_HORIZON if limit == math.inf else limit))


def _search_and_prove(search: RuleSearch, solver: Solver) -> None:
    def exact_pricing(problem: PricingProblem, floor: float, clock: Clock) -> Found:
        search.note_step("exact pricing")
        conditions, threads = search.standard_form.master.conditions, search.settings.threads
        return exactly(conditions, problem, floor, _COLUMNS_FROM_EXACT_PRICING, clock, threads, report=search.report)

    walker = LocalSearch(search)
    walker.run(_share(search, 0.5), patience=1.0)
    if not search.is_over and is_small(search):
        search.note_step("enumeration")
        try_every_rule_set(search, search.clock.share(0.9 * search.clock.remaining))
    if not search.is_over:
        search.note_step("close pairs")
        bound_by_close_pairs(search, _share(search, 0.2))
    if search.is_over:
        return
    search.note_step("column generation")
    relaxation = Relaxation(search, for_bound=False)
    relaxation.generate(_share(search, 0.04), None)
    # Exact pricing is out of reach on large data with long rules. One try tells.
    duals = relaxation.duals
    can_price = duals is not None and exact_pricing(duals.problem, duals.per_rule, _share(search, 0.08)).is_complete
    if not _prove(search, solver, relaxation, exact_pricing if can_price else None, _share(search, 0.5)):
        _choose_from_pool(search, solver, _share(search, 0.06))
    if not search.clock.expired:
        size = len(search.standard_form.master.once) * search.standard_form.most_complex
        spare = min(_ROUNDS_A_SECOND * min(search.clock.time_limit, 60), _SIZE_OF_SPARE_ROUNDS / size)
        walker.run(search.clock, patience=2.0, least_rounds=20 if search.is_proved else max(20, spare))


def _textbook(search: RuleSearch, solver: Solver) -> None:
    """Column generation with the pricing IP on the chosen solver, then the master IP."""
    search.note_step(f"column generation (pricing IP on {solver.name})", solver.name)
    pricing = partial(by_ip, search.standard_form.master.conditions, solver)
    relaxation = Relaxation(search, for_bound=False)
    relaxation.generate(_share(search, 0.5), pricing, with_heuristic=False)
    search.remember(relaxation.rules)
    _choose_from_pool(search, solver, _share(search, 0.25))
    if not relaxation.is_exact and not search.is_over:
        Relaxation(search, for_bound=True).generate(search.clock, pricing, with_heuristic=False)


def _prove(
    search: RuleSearch, solver: Solver, relaxation: Relaxation, pricing: ExactPricing | None, clock: Clock
) -> bool:
    """Bound the LP over all rules, then hand the IP every rule that the bound leaves in. Return whether that did it."""
    if pricing is not None:
        relaxation = relaxation if relaxation.is_exact else Relaxation(search, for_bound=True)
        relaxation.generate(clock.share(0.6 * clock.remaining), pricing)
    if not search.is_proved and not clock.expired:
        rules = rules_that_may_help(search, relaxation if pricing else None, clock.share(0.3 * clock.remaining))
        if rules is not None and is_affordable(search, rules, clock):
            choose(search, rules, solver, clock, "the master IP over every rule that could help")
    return search.is_proved


def _choose_from_pool(search: RuleSearch, solver: Solver, clock: Clock) -> None:
    rules, in_hand = list(search.pool)[-_MOST_CANDIDATES:], list(search.best_rules)
    while len(rules) > len(in_hand) and not search.is_proved and not clock.expired:
        if is_affordable(search, list({*rules, *in_hand}), clock):
            choose(search, rules, solver, clock)
            return
        rules = rules[len(rules) // 3 + 1 :]


RULE_SETS = Family(
    "rules",
    read_rule_model,
    RuleSearch,
    _solve,
    certify_rules,
    "rule set",
    "the limits on complexity and conditions",
    verifying=3.0,
)
