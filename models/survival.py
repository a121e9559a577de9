r"""A score for the time to an event: the discrete-time hazard model (Cox, 1972, Section 6).

    minimize    loss + any ridge + c0 * size
    subject to  loss >= sum_i w_i sum_(periods k in which row i is at risk) l_ik / sum_i w_i
                l_ik = -log(hazard_ik) if its event falls in period k, and else -log(1 - hazard_ik)
                hazard_ik = logistic(scale * (x_i . points + intercept_k))
                points integers in their domains; scale and each intercept_k real

Periods end at the horizons, and the risk by horizon k is 1 - prod_(j <= k) (1 - hazard_ij).
"""

from collections.abc import Iterable

import pyomo.environ as pyo

from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.riskslim import staged_score
from slimpyomo.outcomes.survival import Survival


def survival_mip(
    data: Dataset,
    horizons: Iterable[float] | float | None = None,
    *,
    points: Points = (-5, 5),
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    ridge: float = 0.0,
) -> pyo.ConcreteModel:
    """Build the model of a score for the risk of an event by each horizon, for `slimpyomo.solve`.

    A row that was lost to follow-up inside a period counts as having come through it if it was followed for at least
    half of it. Otherwise it leaves when the period begins.

    Parameters
    ----------
    data : Dataset
        Its `y` holds the event, and then the time to the event or to the end of follow-up.
    horizons : list of float, optional
        In the unit of the times. By default, up to three round times that split the events about evenly.
    points, c0, constraints, ridge
        As in `riskslim_mip`, with a free scale.

    Returns
    -------
    ConcreteModel
        It has the components of `riskslim_mip`. Its card is a `SurvivalCard`.

    Examples
    --------
    >>> import pandas as pd
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import survival_mip
    >>> X = pd.DataFrame({"smoker": [1, 1, 1, 1, 0, 0, 0, 0]})
    >>> y = pd.DataFrame({"died": [1, 1, 1, 0, 1, 0, 0, 0], "years": [1, 2, 4, 5, 4, 3, 6, 7]})
    >>> card = sp.solve(survival_mip(sp.Dataset(X, y), horizons=[5])).scorecard
    >>> card.risk_by(X.iloc[[0, -1]], 5).round(2).tolist()
    [0.75, 0.25]
    """
    outcome = Survival.of(require_dataset(data, "times").target, horizons)
    return staged_score(data, outcome, points, c0, ridge, constraints)
