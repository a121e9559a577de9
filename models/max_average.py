r"""The conjunction whose rows have the greatest mean weight (Dash, 2023).

    maximize    average
    subject to  the constraints of max_sum_ip
                sum_u c_u inside_u = sum_u n_u share_u,   share_u = average * inside_u

The product is linearized between the least and the greatest c_u / n_u, so weights may have either sign.
"""

from collections.abc import Iterable
from typing import Any

import pyomo.environ as pyo

from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.models.parts.region import Region, add_conjunction


def max_average_ip(
    X: Any,
    weights: Any,
    *,
    min_size: float,
    max_conditions: int = 3,
    max_size: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of the AND of conditions whose rows have the greatest mean weight.

    Parameters
    ----------
    X, weights, max_conditions, max_size, constraints
        As in `max_sum_ip`.
    min_size : int or float
        The fewest rows, or their share. Without it, the heaviest single row would win.

    Returns
    -------
    ConcreteModel
        Solving it gives a `HeavySet`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.models import max_average_ip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> region = sp.solve(max_average_ip(X > X.median(), y, min_size=0.2, max_conditions=2))
    >>> region.conditions, round(region.average)
    (('bmi', 's5'), 210)
    """
    region = Region("average", X, weights, max_conditions, (min_size, max_size))
    low, high = float((region.weights / region.counts).min()), float((region.weights / region.counts).max())

    model = pyo.ConcreteModel("Best conjunction by average")
    add_conjunction(model, region)
    model.average = pyo.Var(bounds=(low, high), doc="The mean weight of the region's rows.")
    model.share = pyo.Var(
        range(len(region.counts)),
        bounds=(min(low, 0), max(high, 0)),
        doc="The average if a distinct row is inside the region, and else 0.",
    )

    @model.Constraint(doc="The number of rows in the region is within its limits.")
    def region_size(m: Any) -> Any:
        return region.least, weighted_sum(region.counts.tolist(), m.inside.values()), region.most

    @model.ConstraintList(doc="McCormick's inequalities make each share the average times inside.")
    def share_is_product(m: Any) -> Any:
        for share, inside in zip(m.share.values(), m.inside.values(), strict=True):
            yield share >= low * inside
            yield share <= high * inside
            yield share >= m.average - high * (1 - inside)
            yield share <= m.average - low * (1 - inside)

    @model.Constraint(doc="The shares of all rows add up to the region's total weight.")
    def shares_add_up(m: Any) -> Any:
        total = weighted_sum(region.weights.tolist(), m.inside.values())
        return total == weighted_sum(region.counts.tolist(), m.share.values())

    @model.Objective(sense=pyo.maximize, doc="The region's mean weight.")
    def objective(m: Any) -> Any:
        return m.average

    return finish(model, region, constraints)
