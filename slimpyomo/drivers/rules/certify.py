"""Check the best rule set against the data and the Pyomo model, and only then build the result."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from slimpyomo.drivers.core.verify import is_within, require, value_of
from slimpyomo.drivers.result import relative_gap
from slimpyomo.drivers.rules.choice import set_pool_values
from slimpyomo.drivers.rules.reading import LOSS
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.models.parts.rule_pool import state_rules


def certify_rules(search: RuleSearch) -> RuleResult:
    snapshot, best = search.snapshot, search.best
    assert best is not None
    master, data, source = snapshot.master, snapshot.data, snapshot.source
    rows, is_dnf, card = data.merged, master.form == "dnf", search.card(best.rules)
    hits = sum(((rows.X[:, rule] == is_dnf).all(axis=1) for rule in best.rules), np.zeros(len(rows.X)))
    lines = pd.DataFrame(rows.X, columns=list(data.features), copy=False)
    flagged = replace(card, cuts={}).total(lines) > card.boundary
    require(bool((flagged == ((hits > 0) == is_dnf)).all()), "its predictions")
    loss = master.loss(data, hits)
    require(math.isclose(loss, best.values[LOSS], rel_tol=1e-12, abs_tol=1e-12), "the loss")

    search.load(best.values)
    for model in {id(model): model for model in (source.original, source.model)}.values():
        if master.generates_rules:
            state_rules(model, best.rules)
        set_pool_values(model, best.rules)
    check_rows(source.model)
    for statement in source.original.component_data_objects(pyo.LogicalConstraint, active=True):
        require(pyo.value(statement.expr, exception=False) is not False, statement)
    objective = float(pyo.value(snapshot.objective))
    require(math.isclose(objective, best.objective, rel_tol=1e-10, abs_tol=1e-12), "the objective")

    bound, whole = min(search.bound, objective), data.sample_weight.sum()
    missed, alarms = float(rows.positive @ ~flagged), float(rows.negative @ flagged)
    search.report(always=True)
    seconds = search.clock.elapsed
    return RuleResult(
        rule_set=card,
        status="optimal" if search.is_proved else search.clock.status,
        loss=loss,
        objective=objective,
        lower_bound=bound,
        gap=relative_gap(objective, bound),
        notes=(
            f"Training errors: {missed + alarms:,.10g} of {whole:,.10g} ({(missed + alarms) / whole:.1%}), "
            f"{missed:,.10g} false negatives and {alarms:,.10g} false positives.",
            _scope(search),
        ),
        route=" > ".join([*search.steps, "verify"]),
        seconds=seconds,
        blocks=tuple(snapshot.blocks),
        trace=(*search.trace, search.trace[-1]._replace(seconds=seconds)),
    )


def check_rows(model: pyo.ConcreteModel) -> None:
    """Evaluate Pyomo's own expressions, so that a fault in reading them cannot hide."""
    for variable in model.component_data_objects(pyo.Var, active=True):
        require(variable.value is None or is_within(variable.value, *variable.bounds), variable)
    for row in model.component_data_objects(pyo.Constraint, active=True):
        low, body, high = row.to_bounded_expression(evaluate_bounds=True)
        require(is_within(value_of(body), low, high), row)


def _scope(search: RuleSearch) -> str:
    snapshot, master = search.snapshot, search.snapshot.master
    loss = (
        "Hamming loss, which counts a mistake once for every rule that makes it," if master.is_hamming else "0-1 loss"
    )
    rules = "rules" if master.generates_rules else f"the {len(snapshot.source.model.pool.rules):,} given rules"
    return (
        f"The bound covers the {loss} of {rules} with up to {snapshot.longest} condition{'s' * (snapshot.longest > 1)} "
        f"each, at a complexity of up to {snapshot.most_complex}. It comes from {search.bound_source}."
    )
