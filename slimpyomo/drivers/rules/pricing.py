"""Three ways to look for the best conjunction: a beam, the exact search, and the pricing IP."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.standard_form import StandardForm
from slimpyomo.kernels.rules.conditions import Conditions
from slimpyomo.kernels.rules.conjunctions import Best, PricingProblem, Stack, explore, extend
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.models.pricing import pricing_ip
from slimpyomo.solvers.base import Run, Solver
from slimpyomo.solvers.surrogate import Surrogate

_SHARDS = 8  # whatever the number of threads, so that they cannot change the result
_WORK_IN_A_SLICE = 10_000_000


class Found(NamedTuple):
    rules: list[tuple[float, Rule]]  # with their values, the best first
    is_complete: bool  # no other conjunction beats both the floor and the last of these


def by_extension(
    conditions: Conditions,
    problem: PricingProblem,
    floor: float,
    count: int,
    width: int = 5,
    patiences: Iterable[float] = (0.5, 1.0, 3.0, 1e9),
    start: Rule = (),
) -> list[tuple[float, Rule]]:
    """Return good conjunctions whose value is above the floor, the best first: so many for each patience."""
    found: dict[Rule, float] = {}
    for patience in patiences:
        best = Best.build(count, problem.longest, floor)
        extend(conditions, problem, np.array(start, np.int64), width, patience, best)
        found |= {rule: value for value, rule in best.found()}
    return _ranked((value, rule) for rule, value in found.items())


def exactly(
    conditions: Conditions,
    problem: PricingProblem,
    floor: float,
    count: int,
    clock: Clock,
    threads: int,
    all_or_nothing: bool = False,
    report: Callable[[], None] = lambda: None,
) -> Found:
    """Return the best conjunctions above the floor. With `all_or_nothing`, give up if there are `count` or more."""
    assert not math.isnan(floor), "nothing beats NaN, which would pass for a proof"
    shards = [(k, Stack.build(problem), Best.build(count, problem.longest, floor)) for k in range(_SHARDS)]
    running, to_beat, work = shards, float(floor), _WORK_IN_A_SLICE // 100

    def advance(shard: tuple[int, Stack, Best]) -> bool:
        return explore(conditions, problem, shard[1], shard[2], shard[0], _SHARDS, to_beat, work)

    with ThreadPoolExecutor(threads) as pool:
        while running and not clock.expired and not (all_or_nothing and to_beat > floor):
            ended = list((pool.map if threads > 1 else map)(advance, running))
            running = [shard for shard, has_ended in zip(running, ended, strict=True) if not has_ended]
            to_beat = float(np.sort(np.concatenate([best.values for _, _, best in shards]))[-count])
            work = min(2 * work, _WORK_IN_A_SLICE // math.ceil(count / 500))
            report()
    rules = _ranked(pair for _, _, best in shards for pair in best.found())[:count]
    return Found(rules, not running and not (all_or_nothing and to_beat > floor))


def by_ip(conditions: Conditions, solver: Solver, problem: PricingProblem, floor: float, clock: Clock) -> Found:
    """Solve the pricing IP, and return those of its solutions that are above the floor."""
    rows = conditions.unpack(problem.rows) | (not problem.rows.any())
    holds = conditions.unpack(conditions.bits[problem.allowed])[:, rows].T
    model = pricing_ip(holds, -problem.gain[rows], price=problem.price, max_conditions=problem.longest)
    program, selected = StandardForm.read(Linearized(model), model.selected.values()), np.arange(len(problem.allowed))
    surrogate = Surrogate(program, solver, selected, np.ones(len(program.cost)), 1.0, lambda: clock.expired)
    outcome, found = surrogate.run(Run(clock.remaining, 0.0, lambda _: clock.expired)), set()
    for values in outcome.solutions:
        picks = np.flatnonzero(values[selected] > 0.5)
        found.add((model.formulation.value(picks) + problem.price, tuple(problem.allowed[picks].tolist())))
    rules = _ranked(found)
    if outcome.finished and rules:  # the best value is only known to within the solver's bound
        rules[0] = (max(rules[0][0], problem.price - outcome.bound), rules[0][1])
    return Found([pair for pair in rules if pair[0] > floor], outcome.finished and bool(rules))


def _ranked(pairs: Iterable[tuple[float, Rule]]) -> list[tuple[float, Rule]]:
    return sorted(pairs, key=lambda pair: (-pair[0], len(pair[1]), pair[1]))
