r"""SLIM for integer features (Ustun, 2017, Definition 3.12).

    minimize    loss + c0 * size
    subject to  loss >= sum_u (w+ * p_u * (1 - flagged_u) + (2 - w+) * n_u * flagged_u) / sum_u (p_u + n_u)
                flagged_u = 1  =>  x_u . points + intercept >= 1
                flagged_u = 0  =>  x_u . points + intercept <= 0

Here u runs over distinct rows, whose positives weigh p_u and negatives n_u. Scores are integers, so no margin is
needed, and one variable a row makes exactly one side of every conflict wrong.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.dataset import Dataset
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.data_checks import require_dataset, require_features
from slimpyomo.models.parts.domains import Domain, Points, Values, read_points
from slimpyomo.models.parts.indicators import add_indicators
from slimpyomo.models.parts.points import link_points, ranges_of
from slimpyomo.models.parts.selection import add_selection
from slimpyomo.models.parts.zero_one import ZeroOne, read_intercepts


def slim_binary_ip(
    data: Dataset,
    *,
    points: Points = (-10, 10),
    intercept: Values | None = None,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    positive_weight: float | str = 1.0,
) -> pyo.ConcreteModel:
    """Build the model of a scoring system with the fewest mistakes, on binary or other integer features.

    Its scores are integers, so it needs no margin, and it is proved much sooner than `slim_ip`.

    Parameters
    ----------
    data, points, intercept, c0, constraints, positive_weight
        As in `slim_ip`.

    Returns
    -------
    ConcreteModel
        As from `slim_ip`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import slim_binary_ip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> result = sp.solve(slim_binary_ip(data, constraints=[MaxSize(3)]))
    >>> result.status, round(result.loss, 3)
    ('optimal', 0.251)
    """
    domains = read_points(require_dataset(data), points, default=(-10, 10))
    require_features(data, lambda x: x == np.floor(x), "integers", "Binarize it, or use slim_ip.")
    zero_one = ZeroOne("score", data, positive_weight, c0, default_intercept=intercept is None)
    with paused_collector:
        return finish(binary_slim("SLIM on integers", data, domains, intercept, zero_one), zero_one, constraints)


def binary_slim(
    name: str, data: Dataset, domains: Mapping[str, Domain], intercept: Values | None, zero_one: ZeroOne
) -> pyo.ConcreteModel:
    """State the definition. Checklists, ORs and decision lists are this model with special points."""
    intercepts = read_intercepts(data, domains, intercept, margin=1)

    model = pyo.ConcreteModel(name)
    add_selection(model, data)
    model.points = pyo.Var(
        model.FEATURES, within=pyo.Integers, bounds=ranges_of(domains), doc="The points of each feature."
    )
    model.intercept = pyo.Var(
        within=pyo.Integers, bounds=intercepts.ends, doc="What is added to a row's total to give its score."
    )
    model.loss = pyo.Var(within=pyo.NonNegativeReals, doc="The weighted share of rows that are mistakes.")
    link_points(model, domains, intercepts)
    add_indicators(
        model, "flagged", np.arange(len(data.merged.X)), threshold=0.0, doc="Which rows are predicted positive."
    )

    @model.Constraint(doc="The loss is at least the weighted share of mistakes.")
    def loss_counts_mistakes(m: Any) -> Any:
        return m.loss >= zero_one.cost_of_mistakes(found=m.flagged, alarmed=m.flagged)

    @model.Objective(doc="The loss, plus the price of each feature.")
    def objective(m: Any) -> Any:
        return m.loss + zero_one.price * m.size

    zero_one.add_tie_breaks(model, model.flagged)
    return model
