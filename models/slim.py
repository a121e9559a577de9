r"""SLIM: the scoring system with the fewest mistakes, for any real features (Ustun, 2017, Definition 3.10).

    minimize    loss + c0 * size
    subject to  loss >= (w+ * sum_{i positive} w_i z_i + (2 - w+) * sum_{i negative} w_i z_i) / sum_i w_i
                z_i = 1 exactly when y_i * (x_i . points + intercept) < margin
                z_i + z_k >= 1 for equal rows with opposite labels

The thesis has = 1 in the last constraint, but both rows can fall inside the margin. Its small L1 term, for coprime
points, is below solver tolerances, so `solve` breaks that tie in a second search.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import positive_number
from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import Points, Values, read_points
from slimpyomo.models.parts.indicators import add_indicators
from slimpyomo.models.parts.points import link_points, ranges_of
from slimpyomo.models.parts.selection import add_selection
from slimpyomo.models.parts.zero_one import ZeroOne, read_intercepts


def slim_ip(
    data: Dataset,
    *,
    points: Points = (-10, 10),
    intercept: Values | None = None,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    positive_weight: float | str = 1.0,
    margin: float = 0.1,
) -> pyo.ConcreteModel:
    """Build the model of a scoring system with the fewest mistakes, for `slimpyomo.solve`.

    Parameters
    ----------
    data, points, intercept, c0, constraints
        As in `riskslim_mip`. Unlisted features get points in (-10, 10).
    positive_weight : float, "balanced" or "max"
        The cost w+ of a false negative, in (0, 2); a false positive costs 2 - w+. "balanced" gives both
        classes the same total. "max" asks for the fewest false negatives, then the fewest false positives.
    margin : float
        A row counts as right only if its score is at least this far on its own side of zero.

    Returns
    -------
    ConcreteModel
        It has the components of `riskslim_mip`. Its `loss` is the weighted share of rows that are wrong.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import slim_ip
    >>> data = sp.Dataset([[0.5, 0.3], [1.5, 0.1], [2.5, 0.2], [3.5, 0.4]], [0, 0, 1, 1])
    >>> result = sp.solve(slim_ip(data))
    >>> result.status, result.loss, result.scorecard.points
    ('optimal', 0.0, {'x0': 1})
    """
    domains, margin = read_points(require_dataset(data), points, default=(-10, 10)), positive_number(margin, "margin")
    intercepts = read_intercepts(data, domains, intercept, margin)
    zero_one = ZeroOne("score", data, positive_weight, c0, default_intercept=intercept is None, margin=margin)
    positives, negatives = np.flatnonzero(data.merged.positive), np.flatnonzero(data.merged.negative)

    model = pyo.ConcreteModel("SLIM")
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
        model,
        "clears_margin",
        positives,
        zero_one.positives_above,
        doc="Which positive rows score at least the margin.",
    )
    add_indicators(
        model,
        "above_lower_margin",
        negatives,
        zero_one.negatives_up_to,
        doc="Which negative rows score above minus the margin.",
    )

    @model.clears_margin.Constraint(
        np.intersect1d(positives, negatives).tolist(), doc="Equal rows with opposite labels cannot both be right."
    )
    def one_of_a_conflict_is_wrong(_: Any, u: int) -> Any:
        return model.clears_margin.on[u] <= model.above_lower_margin.on[u]

    @model.Constraint(doc="The loss is at least the weighted share of mistakes.")
    def loss_counts_mistakes(m: Any) -> Any:
        return m.loss >= zero_one.cost_of_mistakes(found=m.clears_margin, alarmed=m.above_lower_margin)

    @model.Objective(doc="The loss, plus the price of each feature.")
    def objective(m: Any) -> Any:
        return m.loss + zero_one.price * m.size

    zero_one.add_tie_breaks(model, model.above_lower_margin)
    return finish(model, zero_one, constraints)
