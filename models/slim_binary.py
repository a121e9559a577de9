r"""SLIM for whole-number features (Ustun, 2017, Definition 3.12).

    minimize    loss + c0 * size
    subject to  loss >= sum_u (w+ * p_u * (1 - flagged_u) + (2 - w+) * n_u * flagged_u) / sum_u (p_u + n_u)
                flagged_u = 1  =>  x_u . points + intercept >= 1
                flagged_u = 0  =>  x_u . points + intercept <= 0

Here u runs over distinct rows, whose positives weigh p_u and negatives n_u. Scores are whole, so no margin is
needed, and one variable a row makes exactly one side of every conflict wrong.
"""

from collections.abc import Iterable

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.domains import Points, Values, read_points
from slimpyomo.models.parts.score import BlockRule
from slimpyomo.models.parts.zero_one import count_mistakes, require_features, zero_one_model


def slim_binary_ip(
    data: Dataset,
    *,
    points: Points = (-10, 10),
    intercept: Values | None = None,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    positive_weight: float | str = 1.0,
) -> pyo.ConcreteModel:
    """Build the model of a scoring system on binary or other whole-number features. See `slim_ip`."""
    domains = read_points(data, points, default=(-10, 10))
    require_features(data, lambda x: x == np.floor(x), "whole numbers", "Binarize it, or use slim_ip.")
    model = zero_one_model("SLIM on whole numbers", data, domains, intercept, margin=1)
    return count_mistakes(model, "score", positive_weight, c0, constraints, default_intercept=intercept is None)
