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

    Parameters
    ----------
    X : DataFrame, 2-D array or Dataset
        The conditions, which hold 0 or 1.
    costs : array-like
        Any real number for each row.
    price : float
        The cost of the rule itself, and of each of its conditions.
    max_conditions : int
        The most conditions in the rule.

    Returns
    -------
    ConcreteModel
        Solving it gives a `HeavySet`, whose `objective` is the reduced cost.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import pricing_ip
    >>> rule = sp.solve(pricing_ip([[1, 1], [1, 0], [0, 1]], [-3, 2, 2], price=0.5))
    >>> rule.conditions, rule.objective
    (('x0', 'x1'), -1.5)
    """
    region = Region("reduced cost", X, costs, max_conditions, None, price)

    model = pyo.ConcreteModel("Best conjunction by reduced cost")
    add_conjunction(model, region, pull=-region.weights)

    @model.Objective(doc="The rule's reduced cost.")
    def objective(m: Any) -> Any:
        return weighted_sum(region.weights.tolist(), m.inside.values()) + region.price * (
            1 + pyo.quicksum(m.selected.values())
        )

    return finish(model, region, ())
