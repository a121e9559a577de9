r"""SLIM: the scoring system with the fewest mistakes, for any real features (Ustun, 2017, Definition 3.10).

    minimize    loss + c0 * size
    subject to  loss >= (w+ * sum_{i positive} w_i z_i + (2 - w+) * sum_{i negative} w_i z_i) / sum_i w_i
                z_i = 1 exactly when y_i * (x_i . points + intercept) < margin
                z_i + z_k >= 1 for equal rows with opposite labels

The thesis has = 1 in the last row, but both rows can fall inside the margin. Its small L1 term, for coprime
points, is below solver tolerances, so `solve` breaks that tie in a second search.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import positive_number
from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.domains import Points, Values, read_points
from slimpyomo.models.parts.indicators import add_indicators
from slimpyomo.models.parts.score import BlockRule
from slimpyomo.models.parts.zero_one import count_mistakes, zero_one_model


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
    """
    domains, margin = read_points(data, points, default=(-10, 10)), positive_number(margin, "margin")
    model = zero_one_model("SLIM", data, domains, intercept, margin)
    positives, negatives = np.flatnonzero(data.merged.positive), np.flatnonzero(data.merged.negative)
    inside = margin * (1 - 1e-8)  # so that a score on the margin clears it, however its sum rounds
    found = add_indicators(model, "clears_margin", positives, inside)
    alarmed = add_indicators(model, "above_lower_margin", negatives, -inside)

    @found.Constraint(np.intersect1d(positives, negatives).tolist())
    def one_of_a_conflict_is_wrong(_: Any, u: int) -> Any:
        return found.on[u] <= alarmed.on[u]

    return count_mistakes(
        model,
        "score",
        positive_weight,
        c0,
        constraints,
        default_intercept=intercept is None,
        indicators=(found, alarmed),
    )
