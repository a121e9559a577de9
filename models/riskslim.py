r"""RiskSLIM: the risk score of least logistic loss (Ustun, 2017, Definition 6.3).

    minimize    loss + c0 * size
    subject to  loss >= sum_i w_i log(1 + exp(-y_i * scale * (x_i . points + intercept))) / sum_i w_i
                size = sum_j selected_j,  selected_j = 1 exactly when points_j != 0
                points and intercept whole numbers in their domains

The thesis links `selected` one way only, which lets "at least one of these" be met with zero points.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import number, positive_number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.domains import Domain, Points, Values, read_domain, read_points, total_ranges
from slimpyomo.models.formulation import TIE_BREAK, Formulation
from slimpyomo.models.score import BlockRule, attach, finish, score_model, score_of


class Logistic(Formulation):
    """The logistic loss at a fixed scale."""

    kind = "risk"

    def __init__(self, scale: float, exact: bool, default_intercept: bool) -> None:
        super().__init__(default_intercept)
        self.scale = scale
        self.methods = ("minlp",) if exact else ("lcpa", "cpa")

    def loss(self, data: Dataset, scores: Floats) -> float:
        return self._mean_loss(data, scores, scores)

    def loss_bounds(self, data: Dataset, least_scores: Floats, greatest_scores: Floats) -> tuple[float, float]:
        """Return the loss if every row had its best score, and if it had its worst (Proposition 6.7)."""
        best = self._mean_loss(data, greatest_scores, least_scores)
        worst = self._mean_loss(data, least_scores, greatest_scores)
        return best * (1 - 1e-9), worst * (1 + 1e-9) + 1e-9

    def _mean_loss(self, data: Dataset, of_positives: Floats, of_negatives: Floats) -> float:
        rows = data.merged
        loss = rows.positive @ np.logaddexp(0, -self.scale * of_positives)
        loss += rows.negative @ np.logaddexp(0, self.scale * of_negatives)
        return float(loss / (rows.positive.sum() + rows.negative.sum()))


def riskslim_mip(
    data: Dataset,
    *,
    points: Points = (-5, 5),
    intercept: Values | None = None,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    scale: float = 1.0,
    loss: str = "cuts",
) -> pyo.ConcreteModel:
    """Build the model of a risk score, for `slimpyomo.solve`.

    Parameters
    ----------
    data : Dataset
    points : tuple, set or mapping
        An inclusive range, a set of allowed values, or either by feature or source. Unlisted features
        get (-5, 5). A feature whose values lack zero is always on the card.
    intercept : tuple or set, optional
        By default, a range too wide to bind.
    c0 : float, optional
        The price of a feature, in units of mean loss. By default 1e-8, which only breaks ties.
    constraints : iterable of block rules
        Each is attached as a block named after it, such as ``model.max_size``.
    scale : float
        Log-odds per point.
    loss : {"cuts", "exact"}
        With "cuts", no row ties `loss` to the points: `solve` does that. Handed straight to a solver,
        such a model is only the surrogate, and its optimum means nothing. With "exact", the loss is
        stated algebraically, which makes a true MINLP that suits small data only.
    """
    domains = read_points(data, points, default=(-5, 5))
    return attach(logistic_model("RiskSLIM", data, domains, "size", intercept, c0, scale, loss), constraints)


def logistic_model(
    name: str,
    data: Dataset,
    domains: Mapping[str, Domain],
    priced: str,
    intercept: Values | None,
    c0: float | None,
    scale: float,
    loss: str,
) -> pyo.ConcreteModel:
    """Build a model of the logistic loss, in which `c0` is the price of the component named `priced`."""
    scale = positive_number(scale, "scale")
    price = TIE_BREAK if c0 is None else number(c0, "c0", low=0)
    if loss not in ("cuts", "exact"):
        raise InputError(f"loss must be 'cuts' or 'exact', not {loss!r}.")
    rows = data.merged
    if intercept is None:
        intercepts = _unbinding_intercept(data, total_ranges(rows.X, list(domains.values())), scale)
    else:
        intercepts = read_domain(intercept, "intercept")

    model = score_model(name, data, domains, intercepts)
    model.objective = pyo.Objective(expr=model.loss + price * pyo.quicksum(model.component(priced).values()))

    if loss == "exact":

        @model.Constraint()
        def loss_is_logistic(m: Any) -> Any:
            whole = float(data.sample_weight.sum())
            return m.loss >= pyo.quicksum(
                weight / whole * pyo.log(1 + pyo.exp(sign * scale * score_of(m, row)))
                for sign, weights in ((-1, rows.positive), (1, rows.negative))
                for row, weight in zip(rows.X, weights.tolist(), strict=True)
                if weight
            )

    return finish(model, Logistic(scale, loss == "exact", intercept is None), ())


def _unbinding_intercept(data: Dataset, totals: Floats, scale: float) -> Domain:
    """Past this range every row's risk is on one side of the prevalence, so a step back lowers the loss."""
    log_odds = math.log(data.merged.positive.sum() / data.merged.negative.sum())
    margin = math.ceil(abs(log_odds) / scale) + 1
    return Domain(math.floor(-totals.max()) - margin, math.ceil(-totals.min()) + margin)
