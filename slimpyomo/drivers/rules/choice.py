"""The master IP over a list of candidates, and the list that makes its answer a proof."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pyomo.environ as pyo

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules.column_generation import Relaxation
from slimpyomo.drivers.rules.pricing import exactly
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.kernels.rules.conditions import pack
from slimpyomo.models.parts.rule_pool import Rule, state_rules
from slimpyomo.solvers.base import Solver

MOST_LISTED = 6000
_ENTRIES_A_SECOND = 10_000  # a size of IP that is handed over in a small part of the time allowed for it
_LEAST_ENTRIES = 20_000


def is_affordable(search: RuleSearch, rules: Sequence[Rule], clock: Clock) -> bool:
    snapshot = search.snapshot
    by_row = 10 * (snapshot.hits.stop - snapshot.flagged.start) + 5 * len(snapshot.source_of)
    entries = by_row + (1 + (by_row > 0)) * int(snapshot.master.cells(rules)[1].sum())
    return entries <= max(_LEAST_ENTRIES, _ENTRIES_A_SECOND * clock.remaining)


def choose(search: RuleSearch, rules: Sequence[Rule], solver: Solver, clock: Clock) -> float:
    """Let the solver pick among these rules. Return a bound on the objective of every allowed set of them."""
    snapshot, model = search.snapshot, search.snapshot.source.model
    search.note_step(f"master IP ({solver.name})")
    if snapshot.master.generates_rules:
        rules = list(dict.fromkeys([*rules, *(search.best.rules if search.best else ())]))
        state_rules(model, rules)
    program = snapshot.read_program(snapshot.active_rows(with_pool=True), list(model.pool.chosen.values()))
    start, bound = None, -math.inf
    if search.best is not None:
        search.load(search.best.values)
        set_pool_values(model, search.best.rules)
        start = np.array([variable.value or 0 for variable in program.variables], np.float64)
    while not clock.expired:
        outcome = program.solve(solver, clock, search.unit, start, search.is_enough)
        picks = [values[: len(rules)] > 0.5 for values in outcome.solutions]
        for pick in picks[:5]:
            search.offer(rules[k] for k in np.flatnonzero(pick).tolist())
        bound = max(bound, outcome.bound)
        if not outcome.finished or not picks or search.is_enough(bound):
            break
        # The judge thinks less of the pick than the rows do. It has been judged, so cut it off.
        signs = np.r_[1.0 - 2 * picks[0], np.zeros(len(program.cost) - len(rules))]
        program, start = program.with_row(signs, 1.0 - picks[0].sum(), math.inf), None
    return min(bound, search.objective)


def set_pool_values(model: pyo.ConcreteModel, chosen: Sequence[Rule]) -> None:
    pool = model.pool
    picks = np.array([rule in chosen for rule in pool.rules], np.bool_)
    for variables, values in ((pool.chosen, picks), (pool.cells.covered, pool.cells.covers[:, picks].any(axis=1))):
        for variable, value in zip(variables.values(), values.tolist(), strict=True):
            variable.set_value(int(value), skip_validation=True)


def rules_that_may_help(search: RuleSearch, relaxation: Relaxation | None, clock: Clock) -> list[Rule] | None:
    """Return rules from which a best rule set can be made, unless it is the one in hand. None if there are too many."""
    snapshot, duals = search.snapshot, relaxation.duals if relaxation else None
    allowed, lengths = snapshot.allowed.tolist(), range(1, snapshot.longest + 1)
    if not snapshot.prefers_less or relaxation is None or duals is None or relaxation.most_value is None:
        if sum(math.comb(len(allowed), length) for length in lengths) > MOST_LISTED:
            return None
        rules = [rule for length in lengths for rule in combinations(allowed, length)]
    else:
        # A rule whose reduced cost exceeds the gap is in no better set.
        to_beat = min(search.objective - search.step, search.ceiling) / search.unit
        spare = to_beat - duals.base + (snapshot.most_rules - 1) * (relaxation.most_value - duals.per_rule)
        conditions = snapshot.master.conditions
        question = duals.question._replace(size=np.ones(len(conditions.cell)), rows=conditions.everyone, least=1.0)
        found = exactly(
            conditions, question, duals.per_rule - spare - 1e-6, MOST_LISTED, clock, search.settings.threads, True
        )
        if not found.is_complete:
            return None
        rules = sorted((rule for _, rule in found.rules), key=len)
    return _undominated(search, rules) if snapshot.reads_coverage_only and rules else rules


def _undominated(search: RuleSearch, rules: list[Rule]) -> list[Rule]:
    """Drop a rule if one that is no longer covers the same rows or, without blocks, better ones."""
    snapshot, (once, each, _, _) = search.snapshot, search.snapshot.gauges
    rows = np.array([snapshot.master.conditions.meeting(rule) for rule in rules])
    wanted = unwanted = snapshot.master.conditions.everyone
    if snapshot.is_unconstrained:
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
