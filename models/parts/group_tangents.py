"""The lazy rule that holds each group's logistic loss within a limit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo
from scipy.special import expit

from slimpyomo.data.columns import Floats
from slimpyomo.models.parts.decision import TOLERANCE
from slimpyomo.models.parts.expressions import weighted_sum


@dataclass(eq=False)
class GroupTangents:
    """A group's loss is convex in the points, so every card within the limit is within it by any tangent too."""

    model: Any
    positive: Floats  # by group and distinct row: its share of the group's weight
    negative: Floats
    limit: Any

    def __call__(self, card: Any) -> list[Any]:
        variables, X, scale = [*self.model.points.values(), self.model.intercept], self.model.data.merged.X, card.scale
        values = np.array([variable.value for variable in variables], np.float64)
        log_odds = scale * (X @ values[:-1] + values[-1])
        losses = self.positive @ np.logaddexp(0, -log_odds) + self.negative @ np.logaddexp(0, log_odds)
        cuts, limit = [], pyo.value(self.limit)
        for k in np.flatnonzero(losses > limit + TOLERANCE):
            residuals = scale * (self.negative[k] * expit(log_odds) - self.positive[k] * expit(-log_odds))
            slopes = np.append(residuals @ X, residuals.sum())
            cuts.append(
                weighted_sum(slopes, variables) <= limit - losses[k] + slopes @ values if slopes.any() else False
            )
        return [*cuts, False] if cuts and losses.max() < limit + 100 * TOLERANCE else cuts
