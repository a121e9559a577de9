r"""The pricing problem of column generation: the rule with the least reduced cost (Dash, 2023).

minimize    sum_u c_u inside_u + price * (1 + sum_j selected_j)
subject to  inside_u = 1 exactly when row u meets every selected condition
"""

from typing import Any

import pyomo.environ as pyo

from slimpyomo.models.parts.blocks import finish
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.models.parts.region import Region, add_conjunction


def pricing_ip(X: Any, costs: Any, *, price: float = 0.0, max_conditions: int = 5) -> pyo.ConcreteModel:
    """Build the model of the rule with the least reduced cost: its rows' `costs`, plus `price` times its complexity.

    `X` is a table of 0/1 conditions, or a Dataset of them. `costs` has any real number for each row.
    """
    region = Region("reduced cost", X, costs, max_conditions, None, price)

    model = pyo.ConcreteModel("Best conjunction by reduced cost")
    add_conjunction(model, region, pull=-region.weights)

    @model.Objective()
    def objective(m: Any) -> Any:
        return weighted_sum(region.weights.tolist(), m.inside.values()) + region.price * (
            1 + pyo.quicksum(m.selected.values())
        )

    return finish(model, region, ())
