"""Finding the best conjunction: by the compiled search, or by handing its IP to a solver."""

import math
from collections.abc import Iterable

import numpy as np
import pyomo.environ as pyo

from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.linearize import Linearized
from slimpyomo.drivers.core.program import Program
from slimpyomo.drivers.core.reading import active_blocks
from slimpyomo.drivers.core.verify import require
from slimpyomo.drivers.regions.result import HeavySet
from slimpyomo.drivers.rules.pricing import by_extension, exactly
from slimpyomo.drivers.scores.search import Settings
from slimpyomo.errors import InfeasibleError, InputError
from slimpyomo.kernels.rules.conditions import Conditions
from slimpyomo.kernels.rules.conjunctions import Question
from slimpyomo.models.conjunctions import Region
from slimpyomo.models.parts.lazy import LazyConstraint
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.solvers.base import Solver


def search_region(region: Region, settings: Settings, clock: Clock) -> HeavySet:
    """The greatest average is found by Dinkelbach's method: weigh rows against the best average so far, and repeat."""
    order = np.argsort(-region.weights / region.counts, kind="stable")
    conditions, weights, counts = Conditions.build(region.holds[order]), region.weights[order], region.counts[order]
    allowed, most = np.arange(len(region.features)), float(region.most) if region.most < counts.sum() else math.inf
    plain = Question(
        weights, counts, conditions.everyone, allowed, region.longest, 0.0, float(region.least), most, True
    )
    if region.goal == "reduced cost":
        plain = Question(-weights, np.zeros(0), conditions.everyone, allowed, region.longest, region.price)
    best: Rule = ()
    value, slack = -math.inf, 1e-13 * float(np.abs(weights).sum())

    def takes_any(found: Iterable[tuple[float, Rule]]) -> bool:
        nonlocal best, value
        before = value
        for _, rule in found:
            if (its_value := region.value(rule)) > value:
                best, value = rule, its_value
        return value > before

    def to_beat() -> tuple[Question, float]:
        if region.goal == "average" and best:
            return plain._replace(gain=weights - value * counts), slack
        return plain, value + region.price + slack

    # Charging each row a share of the mean weight, or of a high one, leads the beam to small regions.
    for toll in (0.0, weights.sum() / counts.sum(), *np.quantile(weights / counts, (0.75, 0.95))):
        if not (best and clock.expired):
            takes_any(by_extension(conditions, plain._replace(gain=plain.gain - toll * counts), -math.inf, 10))
    is_complete = False
    while not is_complete and not clock.expired:
        if not takes_any(by_extension(conditions, *to_beat(), 10)):
            found = exactly(conditions, *to_beat(), 1, clock, settings.threads)
            is_complete = (not takes_any(found.rules) or region.goal != "average") and found.is_complete
    if not best:
        raise _nothing_found(region, is_complete, clock)
    for j in best:
        if len(best) > 1 and region.value(shorter := tuple(k for k in best if k != j)) >= value:
            best, value = shorter, region.value(shorter)
    return _result(region, best, value if is_complete else math.inf, "beam > exact search", settings, clock)


def is_as_built(model: pyo.ConcreteModel) -> bool:
    """Whether the model says no more and no less than its `Region` does."""
    region = model.formulation
    active = model.component_data_objects((pyo.Constraint, pyo.Objective), active=True)
    return (
        not region.edited_core()
        and all(row in region.core for row in active)
        and not list(model.component_objects((pyo.Block, pyo.BooleanVar), active=True))
        and set(model.collect_ctypes(active=True)) <= {pyo.Var, pyo.Constraint, pyo.Objective}
        and all(not variable.fixed and variable.bounds == built for variable, built in region.built_bounds.items())
    )


def solve_region(model: pyo.ConcreteModel, solver: Solver, method: str, settings: Settings, clock: Clock) -> HeavySet:
    """Solve one of the conjunction IPs, and leave the solution in its variables."""
    region, source = model.formulation, Linearized(model)
    if edited := region.edited_core():
        raise InputError(f"{edited[0].name} was changed or switched off. Rebuild the model, and add blocks instead.")
    for block in active_blocks(model):
        if isinstance(block, LazyConstraint) or isinstance(block.component("cost"), pyo.Expression):
            raise InputError(f"{block.name} is a LazyConstraint or has a cost, which a heavy set cannot. Use rows.")
    if len(list(model.component_data_objects(pyo.Objective, active=True))) > 1:
        raise InputError("The model has a second active objective. Remove it.")
    if model.objective.is_minimizing() != (region.goal == "reduced cost"):
        raise InputError("The objective's sense was reversed. Restore it, and negate the weights instead.")
    if method == "auto" and is_as_built(model):
        result = search_region(region, settings, clock)
        _load(model, [region.features.index(name) for name in result.conditions])
        return result
    linear = source.model
    objective = linear.objective.expr if linear.objective.is_minimizing() else -linear.objective.expr
    rows = linear.component_data_objects(pyo.Constraint, active=True)
    program = Program.read(objective, rows, linear.selected.values()).with_fixed_booleans(source)
    unit = float(np.abs(region.weights).mean()) or 1.0
    outcome = program.solve(solver, clock, unit / 1e3 if region.goal == "average" else unit)
    if not outcome.solutions:
        raise _nothing_found(region, outcome.finished, clock)
    values = outcome.solutions[0]
    rule = tuple(np.flatnonzero(values[: len(region.features)]).tolist())
    program.load(values, source)
    for twin in (model, linear):
        _load(twin, rule)
    exact = np.array([variable.value for variable in program.variables], np.float64)
    require(region.value(rule) > -math.inf and program.holds(exact, 1e-7 * max(1.0, unit)), "its rows")
    require(region.value(rule) <= -outcome.bound + 1e-6 * unit, "the solver's bound")
    bound = -outcome.bound if -outcome.bound > region.value(rule) + 1e-6 * unit else region.value(rule)
    return _result(region, rule, bound, f"IP ({solver.name})", settings, clock)


def _load(model: pyo.ConcreteModel, rule: Iterable[int]) -> None:
    region, chosen = model.formulation, list(rule)
    inside = region.holds[:, chosen].all(axis=1)
    values = [(model.selected, np.isin(np.arange(len(region.features)), chosen) * 1), (model.inside, inside * 1)]
    if region.goal == "average":
        values += [(model.average, np.array([average := region.value(chosen)])), (model.share, inside * average)]
    for variables, numbers in values:
        for variable, number in zip(variables.values(), numbers.tolist(), strict=True):
            variable.set_value(number, skip_validation=True)


def _nothing_found(region: Region, is_proved: bool, clock: Clock) -> Exception:
    if is_proved:
        return InfeasibleError(f"The model allows no region with {_scope(region)}. Widen the limits, or relax a block.")
    return clock.no_solution("a region within the limits", "the limits on its size")


def _scope(region: Region) -> str:
    sizes = "" if region.goal == "reduced cost" else f" and {region.least:,} to {region.most:,} rows"
    return f"up to {region.longest} condition{'s' * (region.longest > 1)}{sizes}"


def _bound_without_conditions(region: Region) -> float:
    """Return the value of the best set of rows, whether or not conditions describe it."""
    if region.goal == "reduced cost":
        return float(np.maximum(-region.weights, 0).sum() - 2 * region.price)
    totals = np.sort(np.repeat(region.weights / region.counts, region.counts.astype(int)))[::-1].cumsum()
    values = totals / np.arange(1, len(totals) + 1) if region.goal == "average" else totals
    return float(values[region.least - 1 : region.most].max())


def _result(region: Region, rule: Rule, bound: float, route: str, settings: Settings, clock: Clock) -> HeavySet:
    inside, value = region.holds[:, rule].all(axis=1), region.value(rule)
    size, rows, total = int(region.counts[inside].sum()), int(region.counts.sum()), float(region.weights[inside].sum())
    bound, sign = max(value, min(bound, _bound_without_conditions(region))), -1 if region.goal == "reduced cost" else 1
    gap = 0.0 if bound == value else (bound - value) / abs(value) if value else math.inf
    names = tuple(region.features[j] for j in rule)
    return HeavySet(
        conditions=names,
        rule_set=RuleSet(
            (tuple((name, True) for name in names),),
            classes=(False, True),
            cuts=region.cuts,
            columns=region.columns or region.features,
        ),
        size=size,
        rows=rows,
        total=total,
        average=total / size if size else math.nan,
        average_elsewhere=float(region.weights[~inside].sum()) / (rows - size) if size < rows else math.nan,
        goal=region.goal,
        objective=sign * value,
        bound=sign * bound,
        gap=gap,
        status="optimal" if gap <= settings.gap else clock.status,
        scope=_scope(region),
        route=route,
        seconds=clock.elapsed,
    )
