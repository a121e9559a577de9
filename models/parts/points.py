"""The points of a score, and their links to the selection."""

from collections.abc import Mapping
from typing import Any

import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression

from slimpyomo.data.columns import Floats
from slimpyomo.models.parts.domains import Domain
from slimpyomo.models.parts.expressions import weighted_sum


def link_points(model: pyo.ConcreteModel, domains: Mapping[str, Domain], intercept: Domain | None) -> None:
    """Make `selected` 1 exactly where `points` is not 0, and keep points and intercept out of their domains' gaps."""
    model.above_zero = pyo.Var(model.FEATURES, within=pyo.Binary)
    model.below_zero = pyo.Var(model.FEATURES, within=pyo.Binary)

    model.above_zero_means_positive = pyo.Block(
        model.FEATURES, rule=lambda block, j: _step(block, model.points[j], model.above_zero[j], 0, 1)
    )
    model.below_zero_means_negative = pyo.Block(
        model.FEATURES, rule=lambda block, j: _step(block, model.points[j], 1 - model.below_zero[j], -1, 0)
    )

    @model.Constraint(model.FEATURES)
    def selected_means_nonzero(m: Any, j: str) -> Any:
        return m.selected[j] == m.above_zero[j] + m.below_zero[j]

    gaps = [(model.points[j], gap) for j in model.FEATURES for gap in domains[j].gaps]
    gaps += [(model.intercept, gap) for gap in (intercept.gaps if intercept else ())]

    @model.Block(range(len(gaps)))
    def value_skips_gap(block: Any, k: int) -> None:
        variable, (below, above) = gaps[k]
        block.past = pyo.Var(within=pyo.Binary)
        _step(block, variable, block.past, below, above)


def _step(block: Any, variable: Any, switch: Any, below: int, above: int) -> None:
    """Hold the variable at `above` or more when the switch is 1, and at `below` or less when it is 0."""
    low, high = min(variable.lb, below), max(variable.ub, above)
    block.when_on = pyo.Constraint(expr=variable >= low + (above - low) * switch)
    block.when_off = pyo.Constraint(expr=variable <= below + (high - below) * switch)


def ranges_of(domains: Mapping[str, Domain]) -> dict[str, tuple[int, int]]:
    return {feature: domain.ends for feature, domain in domains.items()}


def score_of(model: pyo.ConcreteModel, row: Floats) -> LinearExpression:
    """Return total + intercept for a row of feature values."""
    return weighted_sum([*row.tolist(), 1.0], [*model.points.values(), model.intercept])
