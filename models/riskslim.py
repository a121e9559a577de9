r"""RiskSLIM: the risk score of least logistic loss (Ustun, 2017, Definition 6.3).

    minimize    loss + c0 * size
    subject to  loss >= sum_i w_i log(1 + exp(-y_i * scale * (x_i . points + intercept))) / sum_i w_i
                size = sum_j selected_j,  selected_j = 1 exactly when points_j != 0
                points and intercept whole numbers in their domains

With a free scale, `scale` and `intercept` are real variables too.
The thesis links `selected` one way only, which lets "at least one of these" be met with zero points.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pyomo.environ as pyo

from slimpyomo.data.checks import number, positive_number
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.domains import Domain, Points, Values, read_domain, read_points, total_ranges
from slimpyomo.models.parts.formulation import TIE_BREAK
from slimpyomo.models.parts.logistic import FreeLogistic, Logistic, free_scale_error, unbinding_intercept
from slimpyomo.models.parts.score import BlockRule, attach, finish, score_model, score_of

Scale = float | Literal["free"]


def riskslim_mip(
    data: Dataset,
    *,
    points: Points = (-5, 5),
    intercept: Values | None = None,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    scale: Scale = 1.0,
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
    scale : float or "free"
        Log-odds per point. With "free", each card gets the real scale and intercept that suit its points best.
        That lowers the loss, but no block may then depend on the intercept or on predictions.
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
    scale: Scale,
    loss: str,
) -> pyo.ConcreteModel:
    """Build a model of the logistic loss, in which `c0` is the price of the component named `priced`."""
    price = TIE_BREAK if c0 is None else number(c0, "c0", low=0)
    if loss not in ("cuts", "exact"):
        raise InputError(f"loss must be 'cuts' or 'exact', not {loss!r}.")
    rows = data.merged
    formulation: Logistic
    if isinstance(scale, str):
        _check_free_scale(scale, intercept, loss)
        formulation, intercepts = FreeLogistic(data), None
    else:
        formulation = Logistic(positive_number(scale, "scale"), loss == "exact", intercept is None)
        if intercept is None:
            intercepts = unbinding_intercept(data, total_ranges(rows.X, list(domains.values())), formulation.scale)
        else:
            intercepts = read_domain(intercept, "intercept")

    formulation.domains = [*(domains[j] for j in data.features), *filter(None, [intercepts])]
    model = score_model(name, data, domains, intercepts)
    model.objective = pyo.Objective(expr=model.loss + price * pyo.quicksum(model.component(priced).values()))

    if loss == "exact":

        @model.Constraint()
        def loss_is_logistic(m: Any) -> Any:
            whole = float(data.sample_weight.sum())
            return m.loss >= pyo.quicksum(
                weight / whole * pyo.log(1 + pyo.exp(sign * formulation.scale * score_of(m, row)))
                for sign, weights in ((-1, rows.positive), (1, rows.negative))
                for row, weight in zip(rows.X, weights.tolist(), strict=True)
                if weight
            )

    return finish(model, formulation, ())


def _check_free_scale(scale: str, intercept: Values | None, loss: str) -> None:
    if scale != "free":
        raise InputError(f"scale must be a positive number or 'free', not {scale!r}.")
    if intercept is not None or loss == "exact":
        raise free_scale_error("A range for the intercept" if intercept is not None else "loss='exact'")
