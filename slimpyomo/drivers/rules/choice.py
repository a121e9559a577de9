"""The master IP over a list of rules, and reduced-cost fixing, which finds a list that is sure to hold an optimum."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.drivers.cuts.cpa import run_cpa
from slimpyomo.drivers.cuts.master import Master
from slimpyomo.drivers.rules.column_generation import Relaxation
from slimpyomo.drivers.rules.pricing import exactly
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.rules.conditions import pack
from slimpyomo.models.parts.rule_pool import Rule, state_rules
from slimpyomo.solvers.base import Solver

MOST_LISTED = 6000
_ENTRIES_A_SECOND = 10_000  # a size of IP that is handed over in a small part of the time allowed for it
_LEAST_ENTRIES = 20_000


def is_affordable(search: RuleSearch, rules: Sequence[Rule], clock: Clock) -> bool:
    standard_form = search.standard_form
    by_row = 10 * (standard_form.hits.stop - standard_form.flagged.start) + 5 * len(standard_form.raw_column_of)
    entries = by_row + (1 + (by_row > 0)) * int(standard_form.master.cells(rules)[1].sum())
    return entries <= max(_LEAST_ENTRIES, _ENTRIES_A_SECOND * clock.remaining)


class _Choice(Master):
    """The model with its pool. The feasibility check's variables come first, so that lazy cuts need no restating."""

    def __init__(self, search: RuleSearch, rules: Sequence[Rule], solver: Solver, **terms: Any) -> None:
        self.rules, self.model, self.standard_form = rules, search.standard_form.linearized.model, search.standard_form
        self.with_pool = search.standard_form.in_full(self.model.pool.chosen.values())
        chosen = np.array(
            [self.with_pool.column_of[variable] for variable in self.model.pool.chosen.values()], np.int64
        )
        super().__init__(search, solver, self.with_pool.with_integers_tightened(), chosen, 1 / search.unit, **terms)
        self.hides_candidates = True  # the list need only hold the sets that beat the best

    def candidate_in(self, values: Floats) -> list[Rule]:
        return [self.rules[k] for k in np.flatnonzero(self.point_in(values)).tolist()]

    def lift(self, completion: Completion) -> Floats:
        self.standard_form.load(completion.values)
        set_pool_values(self.model, completion.candidate)
        return np.array([variable.value or 0 for variable in self.with_pool.variables], np.float64)


def choose(
    search: RuleSearch, rules: Sequence[Rule], solver: Solver, clock: Clock, bound_source: str | None = None
) -> None:
    """Let the solver pick among these rules. Give a `bound_source` if no other rule could help."""
    search.note_step(f"master IP ({solver.name})", solver.name)
    if search.standard_form.master.generates_rules:
        rules = list(dict.fromkeys([*rules, *search.best_rules]))
        state_rules(search.standard_form.linearized.model, rules)
    run_cpa(_Choice(search, rules, solver, clock=clock, bound_source=bound_source))


def set_pool_values(model: pyo.ConcreteModel, chosen: Sequence[Rule]) -> None:
    pool = model.pool
    picks = np.array([rule in chosen for rule in pool.rules], np.bool_)
    for variables, values in ((pool.chosen, picks), (pool.cells.covered, pool.cells.covers[:, picks].any(axis=1))):
        for variable, value in zip(variables.values(), values.tolist(), strict=True):
            if not variable.fixed:
                variable.set_value(int(value), skip_validation=True)


def rules_that_may_help(search: RuleSearch, relaxation: Relaxation | None, clock: Clock) -> list[Rule] | None:
    """Return rules from which a best rule set can be made, unless it is the one in hand. None if there are too many."""
    standard_form, duals = search.standard_form, relaxation.duals if relaxation else None
    allowed, lengths = standard_form.allowed.tolist(), range(1, standard_form.longest + 1)
    if not standard_form.prefers_less or relaxation is None or duals is None or relaxation.most_value is None:
        if sum(math.comb(len(allowed), length) for length in lengths) > MOST_LISTED:
            return None
        rules = [rule for length in lengths for rule in combinations(allowed, length)]
    else:
        # A rule whose reduced cost exceeds the gap is in no better set.
        to_beat = min(search.objective - search.step, search.ceiling) / search.unit
        spare = to_beat - duals.base + (standard_form.most_rules - 1) * (relaxation.most_value - duals.per_rule)
        conditions = standard_form.master.conditions
        problem = duals.problem._replace(size=np.ones(len(conditions.cell)), rows=conditions.everyone, least=1.0)
        found = exactly(
            conditions, problem, duals.per_rule - spare - 1e-6, MOST_LISTED, clock, search.settings.threads, True
        )
        if not found.is_complete:
            return None
        rules = sorted((rule for _, rule in found.rules), key=len)
    return _undominated(search, rules) if standard_form.reads_coverage_only and rules else rules


def _undominated(search: RuleSearch, rules: list[Rule]) -> list[Rule]:
    """Drop each dominated rule.

    Another rule dominates it if that has no more conditions, and covers the same rows or, without blocks, better ones.
    """
    standard_form, (once, each, _, _) = search.standard_form, search.standard_form.gauges
    rows = np.array([standard_form.master.conditions.meeting(rule) for rule in rules])
    wanted = unwanted = standard_form.master.conditions.everyone
    if standard_form.is_unconstrained:
        wanted, unwanted = pack(once[0] < 0), pack((once[0] > 0) | (each[0] > 0))
    lengths, is_kept = np.array([len(rule) for rule in rules]), np.ones(len(rules), np.bool_)
    for k in reversed(range(len(rules))):
        is_kept[k] = False
        rivals = np.flatnonzero(is_kept & (lengths <= lengths[k]))
        for word in range(rows.shape[1]):
            theirs, own = rows[rivals, word], rows[k, word]
            rivals = rivals[((own & ~theirs & wanted[word]) | (theirs & ~own & unwanted[word])) == 0]
            if not len(rivals):
                is_kept[k] = True
                break
    return [rule for rule, kept in zip(rules, is_kept.tolist(), strict=True) if kept]
