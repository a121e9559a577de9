r"""RiskSLIM: the risk score of least logistic loss (Ustun, 2017, Definition 6.3).

    minimize    loss + ridge / (2 sum_i w_i) * sum_j (scale * points_j)^2 + c0 * size
    subject to  loss >= sum_i w_i log(1 + exp(-y_i * scale * (x_i . points + intercept))) / sum_i w_i
                size = sum_j selected_j,  selected_j = 1 exactly when points_j != 0
                points and intercept integers in their domains

With a free scale, `scale` and `intercept` are real variables too. Each of any strata then has its own intercept.
The thesis links `selected` one way only, which lets "at least one of these" be met with zero points.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyomo.environ as pyo

from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import Domain, Points, Values, read_points
from slimpyomo.models.parts.formulation import read_price
from slimpyomo.models.parts.logistic import Logistic, Scale
from slimpyomo.models.parts.logistic_options import read_logistic
from slimpyomo.models.parts.points import link_points, ranges_of
from slimpyomo.models.parts.selection import add_selection
from slimpyomo.models.parts.strata import Stratified
from slimpyomo.outcomes.base import Staged


def riskslim_mip(
    data: Dataset,
    *,
    points: Points = (-5, 5),
    intercept: Values | None = None,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    scale: Scale = 1.0,
    loss: str = "cuts",
    ridge: float = 0.0,
) -> pyo.ConcreteModel:
    """Build the model of a risk score, for `slimpyomo.solve`.

    Parameters
    ----------
    data : Dataset
        If it has strata, the scale must be free.
    points : tuple, set or mapping
        An inclusive range, a set of allowed values, or either by feature or column. Unlisted features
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
        With "cuts", the constraint `loss_is_logistic` holds a function that `solve` meets by cutting planes, and
        that any other solver refuses. With "exact", it is stated in algebra: a MINLP that suits small data only.
    ridge : float
        Shrinks the log-odds of the points, as a normal prior with a variance of 1 / ridge would. It is part of the
        certified objective, but not of ``result.loss``.

    Returns
    -------
    ConcreteModel
        It has the variables `points`, `intercept`, `selected`, `asked` and `loss`, and a block for each constraint.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> result = sp.solve(riskslim_mip(data, constraints=[MaxSize(3)]))
    >>> result.status, result.scorecard.points
    ('optimal', {'bmi': 1, 'bp': 1, 's5': 2})
    """
    domains, price = read_points(require_dataset(data, may_have_strata=True), points, default=(-5, 5)), read_price(c0)
    logistic = read_logistic(data, domains, intercept, scale, loss, ridge)
    return finish(risk_score("RiskSLIM", data, domains, logistic, lambda m: price * m.size), logistic, constraints)


def risk_score(
    name: str, data: Dataset, domains: Mapping[str, Domain], logistic: Logistic, price_of: Callable[[Any], Any]
) -> pyo.ConcreteModel:
    """State the definition. Likert scales, and scores for survival and grades, are this model on other terms."""
    model = pyo.ConcreteModel(name)
    add_selection(model, data)
    model.points = pyo.Var(
        model.FEATURES, within=pyo.Integers, bounds=ranges_of(domains), doc="The points of each feature."
    )
    model.intercept = logistic.intercept_variable()
    model.loss = pyo.Var(within=pyo.NonNegativeReals, doc="The weighted mean logistic loss.")
    link_points(model, domains, logistic.intercepts)
    penalized_loss = logistic.add_ridge(model)

    @model.Constraint(doc="The loss is at least the logistic loss of the card.")
    def loss_is_logistic(m: Any) -> Any:
        return m.loss >= logistic.loss_expression(m)

    @model.Objective(doc="The loss with any ridge penalty, plus the price of the card's size.")
    def objective(m: Any) -> Any:
        return penalized_loss + price_of(m)

    return model


def staged_score(
    data: Dataset,
    outcome: Staged,
    points: Points,
    c0: float | None,
    ridge: float,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model for periods or grades. Its `intercept` is only there to tell blocks why they cannot use it."""
    domains, price, loss = read_points(data, points, default=(-5, 5)), read_price(c0), Stratified(data, outcome)
    model = risk_score(outcome.model_name, data, domains, loss.on(data, domains, ridge), lambda m: price * m.size)
    return finish(model, loss, constraints)
