"""What the formulations that count mistakes have in common."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.domains import Domain, Values, common_unit, read_domain, total_ranges
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.models.parts.formulation import ScoreFormulation, read_price
from slimpyomo.models.parts.indicators import Indicators

# The least margin as a share of the largest score: a hundred times the solvers' integrality tolerance.
_LEAST_RELATIVE_MARGIN = 1e-7


class ZeroOne(ScoreFormulation):
    """(w+ * false negatives + (2 - w+) * false positives) / rows, all weighted.

    A positive is right when its score is above `positives_above`, and a negative unless it is above
    `negatives_up_to`.
    """

    methods = ("mip",)

    def __init__(
        self,
        kind: str,
        data: Dataset,
        positive_weight: float | str,
        c0: float | None,
        default_intercept: bool = False,
        margin: float = 0.0,
    ) -> None:
        super().__init__(default_intercept)
        self.kind, self.positive_weight = kind, read_positive_weight(data, positive_weight)
        self.positives_above = margin * (1 - 1e-8)  # so that a score on the margin clears it, however its sum rounds
        self.negatives_up_to = 0 - self.positives_above
        self.second_loss = "false_alarms" if positive_weight == "max" else None
        if self.second_loss:
            self.unstated = "Its objective does not count false positives. Give positive_weight a number below 2"
        self.price = 0.0 if self.second_loss and c0 is None else read_price(c0)

    def cost_of_mistakes(self, found: Indicators, alarmed: Indicators) -> Any:
        """Return the mean loss, if a positive is right where `found` is on, and a negative wrong where `alarmed` is."""
        data = found.model().data
        missed = data.merged.positive.sum() / data.sample_weight.sum() - _share(data.merged.positive, found)
        return self.positive_weight * missed + (2 - self.positive_weight) * _share(data.merged.negative, alarmed)

    def add_tie_breaks(self, model: pyo.ConcreteModel, alarmed: Indicators) -> None:
        """Add what `solve` minimizes among cards of least objective: any second loss, then the points' magnitudes."""
        if self.second_loss:
            model.false_alarms = pyo.Var(
                within=pyo.NonNegativeReals, doc="The false positives, as a share of all weight."
            )
            alarms = _share(model.data.merged.negative, alarmed)
            model.false_alarms_are_counted = pyo.Constraint(
                expr=model.false_alarms >= alarms, doc="Each flagged negative counts as a false positive."
            )
        magnitudes = {j: (0, max(-points.lb, points.ub)) for j, points in model.points.items()}
        model.magnitude = pyo.Var(
            model.FEATURES,
            within=pyo.Integers,
            bounds=magnitudes,
            doc="At least the absolute value of a feature's points, to break ties.",
        )

        @model.Constraint(
            model.FEATURES, (1, -1), doc="A magnitude is at least the points, and at least minus the points."
        )
        def magnitude_covers_points(m: Any, j: str, sign: int) -> Any:
            return m.magnitude[j] >= sign * m.points[j]

        @model.Constraint(model.FEATURES, doc="A selected feature has a magnitude of at least 1.")
        def selected_has_magnitude(m: Any, j: str) -> Any:
            return m.magnitude[j] >= m.selected[j]

    def loss(self, data: Dataset, scores: Floats, scale: float) -> float:
        return self._loss_by_class(data, scores, scores)

    def loss_bounds(self, data: Dataset, least_scores: Floats, greatest_scores: Floats) -> tuple[float, float]:
        least, greatest = least_scores - 1e-9, greatest_scores + 1e-9
        return self._loss_by_class(data, greatest, least) - 1e-12, self._loss_by_class(data, least, greatest) + 1e-9

    def _loss_by_class(self, data: Dataset, of_positives: Floats, of_negatives: Floats) -> float:
        missed = data.merged.positive @ (of_positives <= self.positives_above)
        alarms = data.merged.negative @ (of_negatives > self.negatives_up_to)
        return float((self.positive_weight * missed + (2 - self.positive_weight) * alarms) / data.sample_weight.sum())

    def loss_step(self, data: Dataset) -> float:
        return loss_unit(data, self.positive_weight)

    def remarks(self, data: Dataset, scores: Floats, scale: float) -> list[str]:
        missed, alarms = mistakes(data, scores, 0.0, 0.0)
        counted = sum(mistakes(data, scores, self.positives_above, self.negatives_up_to))
        remarks = [describe_errors(data, missed, alarms)]
        if counted > (missed + alarms) * (1 + 1e-12):
            remarks.append(
                f"The certified loss counts {counted:,.10g}: a row inside the margin is a loss even if right."
            )
        return remarks


def _share(weights: Floats, indicators: Indicators) -> Any:
    """Return the weight of the distinct rows whose indicator is on, as a share of all weight."""
    total_weight = indicators.model().data.sample_weight.sum()
    return weighted_sum((weights[indicators.rows] / total_weight).tolist(), indicators.on.values())


def mistakes(data: Dataset, scores: Floats, positives_above: float, negatives_up_to: float) -> tuple[float, float]:
    """Return the weight of the false negatives, and of the false positives."""
    rows = data.merged
    return float(rows.positive @ (scores <= positives_above)), float(rows.negative @ (scores > negatives_up_to))


def describe_errors(data: Dataset, missed: float, alarms: float) -> str:
    total_weight = data.sample_weight.sum()
    return (
        f"Training errors: {missed + alarms:,.10g} of {total_weight:,.10g} ({(missed + alarms) / total_weight:.1%}), "
        f"{missed:,.10g} false negatives and {alarms:,.10g} false positives."
    )


def loss_unit(data: Dataset, positive_weight: float) -> float:
    """Return the largest number that divides the cost of every mistake, or 0."""
    costs = np.concatenate([positive_weight * data.merged.positive, (2 - positive_weight) * data.merged.negative])
    return common_unit(costs) / float(data.sample_weight.sum())


def read_positive_weight(data: Dataset, weight: float | str) -> float:
    if weight == "balanced":
        return float(2 * data.merged.negative.sum() / data.sample_weight.sum())
    if weight == "max":
        return 2.0
    if isinstance(weight, str) or not 0 < number(weight, "positive_weight") < 2:
        raise InputError(
            f"positive_weight must lie strictly between 0 and 2, or be 'balanced' or 'max', not {weight!r}."
        )
    return float(weight)


def read_intercepts(data: Dataset, domains: Mapping[str, Domain], intercept: Values | None, margin: float) -> Domain:
    """Return the intercept's domain, for scores that must be told apart at a distance of `margin`."""
    totals = total_ranges(data.merged.X, list(domains.values()))
    if intercept is None:
        intercepts = Domain(int(np.floor(-totals.max() - margin)), int(np.floor(-totals.min() + margin) + 1))
    else:
        intercepts = read_domain(intercept, "intercept")
    reach = max(totals.max() + intercepts.high, -totals.min() - intercepts.low)
    if margin < _LEAST_RELATIVE_MARGIN * reach:
        largest = data.features[int(np.abs(data.merged.X).max(axis=0).argmax())]
        raise InputError(
            f"A margin of {margin:g} is too small for scores that reach {reach:.3g}: solver tolerances would hide "
            f"errors. Rescale or binarize large features such as {largest!r}, narrow the points, or use slim_ip "
            f"with a margin of {1.05 * _LEAST_RELATIVE_MARGIN * reach:.2g} or more."
        )
    return intercepts
