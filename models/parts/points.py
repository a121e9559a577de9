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
    model.above_zero = pyo.Var(model.FEATURES, within=pyo.Binary, doc="Whether a feature's points are positive.")
    model.below_zero = pyo.Var(model.FEATURES, within=pyo.Binary, doc="Whether a feature's points are negative.")

    model.above_zero_means_positive = pyo.Block(
        model.FEATURES,
        rule=lambda block, j: _step(block, model.points[j], model.above_zero[j], 0, 1),
        doc="The points are positive exactly when above_zero is 1.",
    )
    model.below_zero_means_negative = pyo.Block(
        model.FEATURES,
        rule=lambda block, j: _step(block, model.points[j], model.below_zero[j], -1, 0, on=0),
        doc="The points are negative exactly when below_zero is 1.",
    )

    @model.Constraint(model.FEATURES, doc="A feature is selected exactly when its points are not 0.")
    def selected_means_nonzero(m: Any, j: str) -> Any:
        return weighted_sum((1, -1, -1), (m.selected[j], m.above_zero[j], m.below_zero[j])) == 0

    gaps = [(model.points[j], gap) for j in model.FEATURES for gap in domains[j].gaps]
    gaps += [(model.intercept, gap) for gap in (intercept.gaps if intercept else ())]

    @model.Block(range(len(gaps)), doc="No value lies in a gap of its domain.")
    def value_skips_gap(block: Any, k: int) -> None:
        variable, (below, above) = gaps[k]
        block.past = pyo.Var(within=pyo.Binary, doc="Whether the value is above the gap.")
        _step(block, variable, block.past, below, above)


def _step(block: Any, variable: Any, switch: Any, below: int, above: int, on: int = 1) -> None:
    """Hold the variable at `above` or more when the switch equals `on`, and else at `below` or less.

    The constraints are flat sums, which a wide model builds, reads and verifies a third faster.
    """
    low, high, sign = min(variable.lb, below), max(variable.ub, above), -1 if on else 1
    block.when_on = pyo.Constraint(
        expr=weighted_sum((1, sign * (above - low)), (variable, switch)) >= (low if on else above),
        doc="If the switch says high, the value is at least the step's upper end.",
    )
    block.when_off = pyo.Constraint(
        expr=weighted_sum((1, sign * (high - below)), (variable, switch)) <= (below if on else high),
        doc="If the switch says low, the value is at most the step's lower end.",
    )


def ranges_of(domains: Mapping[str, Domain]) -> dict[str, tuple[int, int]]:
    return {feature: domain.ends for feature, domain in domains.items()}


def score_of(model: pyo.ConcreteModel, row: Floats) -> LinearExpression:
    """Return total + intercept for a row of feature values."""
    return weighted_sum([*row.tolist(), 1.0], [*model.points.values(), model.intercept])
