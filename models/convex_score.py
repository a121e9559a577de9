r"""A score under any convex loss of the rows' scores.

minimize    loss + c0 * size
subject to  loss >= f(scale * (X points + intercept))
            size = sum_j selected_j,  selected_j = 1 exactly when points_j != 0
            points and intercept integers in their domains
"""

from collections.abc import Iterable, Mapping
from typing import Any

import pyomo.environ as pyo

from slimpyomo.data.checks import positive_number
from slimpyomo.errors import InputError
from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.convex import ConvexLoss, LossOfScores, Unlabelled, loss_at
from slimpyomo.models.parts.domains import Points, Values, read_domain, read_points
from slimpyomo.models.parts.driver_only import DriverFunction
from slimpyomo.models.parts.formulation import read_price
from slimpyomo.models.parts.points import link_points, ranges_of
from slimpyomo.models.parts.selection import add_selection


def convex_score_mip(
    X: Any,
    *,
    loss: LossOfScores,
    points: Points = (-5, 5),
    intercept: Values | None = (-100, 100),
    scale: float = 1.0,
    c0: float | None = None,
    sources: Mapping[str, str] | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of a score under a loss of your own, which `slimpyomo.solve` proves by cutting planes.

    Parameters
    ----------
    X : DataFrame or 2-D array
        Finite numbers or booleans.
    loss : callable
        It takes each row's score, ``scale * (X @ points + intercept)``, and returns the mean loss and the gradient of
        that mean by row. It must be convex. It holds the outcomes itself.
    points, c0
        As in `riskslim_mip`.
    intercept : tuple, set or None
        Its range. None is no intercept, as for Cox's partial likelihood.
    scale : float
        What a point adds to a score.
    sources : mapping, optional
        As in `Dataset`.
    constraints : iterable of block rules
        Those on features and points apply.

    Returns
    -------
    ConcreteModel
        It has the components of `riskslim_mip`. Its card is a `TotalCard`.

    Examples
    --------
    >>> import numpy as np
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import convex_score_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> def squared_error(scores):
    ...     return np.mean((scores - y) ** 2), 2 * (scores - y) / len(y)
    >>> model = convex_score_mip(X > X.median(), loss=squared_error, scale=20, constraints=[MaxSize(2)])
    >>> sp.solve(model).scorecard
    TotalCard({'bmi': 2, 's5': 3}, intercept=5, scale=20)
    """
    if not callable(loss):
        raise InputError(f"loss must be a function of the scores that returns a loss and its gradient, not {loss!r}.")
    data, formulation = Unlabelled(X, sources), ConvexLoss(loss, positive_number(scale, "scale"))
    domains, price = read_points(data, points, default=(-5, 5)), read_price(c0)
    intercepts = read_domain((0, 0) if intercept is None else intercept, "intercept")

    model = pyo.ConcreteModel("Convex score")
    add_selection(model, data)
    model.points = pyo.Var(
        model.FEATURES, within=pyo.Integers, bounds=ranges_of(domains), doc="The points of each feature."
    )
    model.intercept = pyo.Var(within=pyo.Integers, bounds=intercepts.ends, doc="What is added to each row's total.")
    model.loss = pyo.Var(doc="The mean loss, which may be negative.")
    link_points(model, domains, intercepts)
    model.convex_loss = DriverFunction(loss_at, doc="The modeler's loss of the rows' scores.")

    @model.Constraint(doc="The loss is at least that of the card.")
    def loss_is_convex(m: Any) -> Any:
        return m.loss >= m.convex_loss(*m.points.values(), m.intercept)

    @model.Objective(doc="The loss, plus the price of the card's size.")
    def objective(m: Any) -> Any:
        return m.loss + price * m.size

    return finish(model, formulation, constraints)
