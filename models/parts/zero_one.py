"""What the formulations that count mistakes have in common."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.domains import Domain, Values, common_unit, read_domain, total_ranges
from slimpyomo.models.parts.formulation import TIE_BREAK, Formulation
from slimpyomo.models.parts.indicators import Indicators, add_indicators
from slimpyomo.models.parts.score import BlockRule, finish, score_model, weighted_sum

# The least margin as a share of the largest score: a hundred times the solvers' integrality tolerance.
_LEAST_RELATIVE_MARGIN = 1e-7


class ZeroOne(Formulation):
    """(w+ * false negatives + (2 - w+) * false positives) / rows, all weighted.

    A positive is right when its score is above `positives_above`, and a negative unless it is above
    `negatives_up_to`.
    """

    methods = ("mip",)

    def __init__(
        self, kind: str, weight: float, default_intercept: bool, positives_above: float, negatives_up_to: float
    ) -> None:
        super().__init__(default_intercept)
        self.kind, self.positive_weight = kind, weight
        self.positives_above, self.negatives_up_to = positives_above, negatives_up_to

    def loss(self, data: Dataset, scores: Floats) -> float:
        missed, alarms = mistakes(data, scores, self.positives_above, self.negatives_up_to)
        return float((self.positive_weight * missed + (2 - self.positive_weight) * alarms) / data.sample_weight.sum())

    def loss_step(self, data: Dataset) -> float:
        return loss_unit(data, self.positive_weight)

    def remarks(self, data: Dataset, scores: Floats) -> list[str]:
        missed, alarms = mistakes(data, scores, 0.0, 0.0)
        counted, whole = (
            sum(mistakes(data, scores, self.positives_above, self.negatives_up_to)),
            data.sample_weight.sum(),
        )
        remarks = [
            f"Training errors: {missed + alarms:,.10g} of {whole:,.10g} ({(missed + alarms) / whole:.1%}), "
            f"{missed:,.10g} false negatives and {alarms:,.10g} false positives."
        ]
        if counted > (missed + alarms) * (1 + 1e-12):
            remarks.append(
                f"The certified loss counts {counted:,.10g}: a row inside the margin is a loss even if right."
            )
        return remarks


def mistakes(data: Dataset, scores: Floats, positives_above: float, negatives_up_to: float) -> tuple[float, float]:
    """Return the weight of the false negatives, and of the false positives."""
    rows = data.merged
    return float(rows.positive @ (scores <= positives_above)), float(rows.negative @ (scores > negatives_up_to))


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


def require_features(data: Dataset, fits: Any, kind: str, remedy: str) -> None:
    """Name the first feature for whose values `fits` is not true throughout."""
    for feature, column in zip(data.features, data.merged.X.T, strict=True):
        if not (good := fits(column)).all():
            raise InputError(
                f"Feature {feature!r} holds {column[good.argmin()]:g}, but this model needs {kind}. {remedy}"
            )


def zero_one_model(
    name: str, data: Dataset, domains: Mapping[str, Domain], intercept: Values | None, margin: float
) -> pyo.ConcreteModel:
    """Build the shared components, for scores that must be told apart at a distance of `margin`."""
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
    model = score_model(name, data, domains, intercepts)
    magnitudes = {j: (0, max(-domain.low, domain.high)) for j, domain in domains.items()}
    model.magnitude = pyo.Var(model.FEATURES, within=pyo.Integers, bounds=magnitudes)

    @model.Constraint(model.FEATURES, (1, -1))
    def magnitude_covers_points(m: Any, j: str, sign: int) -> Any:
        return m.magnitude[j] >= sign * m.points[j]

    @model.Constraint(model.FEATURES)
    def selected_has_magnitude(m: Any, j: str) -> Any:
        return m.magnitude[j] >= m.selected[j]

    return model


def count_mistakes(
    model: pyo.ConcreteModel,
    kind: str,
    positive_weight: float | str,
    c0: float | None,
    constraints: Iterable[BlockRule] | None,
    *,
    default_intercept: bool = False,
    indicators: tuple[Indicators, Indicators] | None = None,
) -> pyo.ConcreteModel:
    """State the loss and the objective.

    A positive is right when the first of the indicators is on, and a negative is wrong when the second is.
    By default one indicator a distinct row, `flagged`, serves as both.
    """
    found, alarmed = indicators or [add_indicators(model, "flagged", np.arange(len(model.data.merged.X)), 0.0)] * 2
    data, weight = model.data, read_positive_weight(model.data, positive_weight)
    positive, negative = (side / data.sample_weight.sum() for side in (data.merged.positive, data.merged.negative))
    missed = positive.sum() - weighted_sum(positive[found.rows].tolist(), found.on.values())
    alarms = weighted_sum(negative[alarmed.rows].tolist(), alarmed.on.values())
    model.loss_counts_mistakes = pyo.Constraint(expr=model.loss >= weight * missed + (2 - weight) * alarms)

    formulation = ZeroOne(kind, weight, default_intercept, found.threshold, alarmed.threshold)
    price = TIE_BREAK if c0 is None else number(c0, "c0", low=0)
    if positive_weight == "max":
        model.false_alarms = pyo.Var(within=pyo.NonNegativeReals)
        model.false_alarms_are_counted = pyo.Constraint(expr=model.false_alarms >= alarms)
        formulation.second_loss, price = "false_alarms", 0.0 if c0 is None else price
    model.objective = pyo.Objective(expr=model.loss + price * model.size)
    return finish(model, formulation, constraints)
