r"""The conjunction whose rows have the greatest total weight (Dash, 2023).

maximize    sum_u c_u inside_u
subject to  inside_u = 1 exactly when row u meets every selected condition
            min_size <= sum_u n_u inside_u <= max_size
"""

from collections.abc import Iterable
from typing import Any

import pyomo.environ as pyo

from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.models.parts.region import Region, add_conjunction


def max_sum_ip(
    X: Any,
    weights: Any,
    *,
    max_conditions: int = 3,
    min_size: float | None = None,
    max_size: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of the AND of conditions whose rows have the greatest total weight.

    Parameters
    ----------
    X : DataFrame, 2-D array or Dataset
        The conditions, which hold 0 or 1.
    weights, max_conditions, min_size, max_size
        As in `heavy_set`.
    constraints : iterable of block rules
        They can read the selection, and `inside[row]`.

    Returns
    -------
    ConcreteModel
        Solving it gives a `HeavySet`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.models import max_sum_ip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> sp.solve(max_sum_ip(X > X.median(), y - y.mean(), max_conditions=2)).conditions
    ('s5',)
    """
    region = Region("sum", X, weights, max_conditions, (min_size, max_size))

    model = pyo.ConcreteModel("Best conjunction by sum")
    add_conjunction(model, region)

    @model.Constraint(doc="The number of rows in the region is within its limits.")
    def region_size(m: Any) -> Any:
        return region.least, weighted_sum(region.counts.tolist(), m.inside.values()), region.most

    @model.Objective(sense=pyo.maximize, doc="The region's total weight.")
    def objective(m: Any) -> Any:
        return weighted_sum(region.weights.tolist(), m.inside.values())

    return finish(model, region, constraints)
