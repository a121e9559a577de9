r"""An OR of conditions (Ustun, 2017, Table 2.2): SLIM on 0/1 features, with

    points_j in {0, 1},  intercept = 0

It takes `c0`, `constraints` and `positive_weight` as `slim_ip` does.
"""

from collections.abc import Iterable

import pyomo.environ as pyo

from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.data_checks import require_conditions
from slimpyomo.models.parts.domains import Domain
from slimpyomo.models.parts.zero_one import ZeroOne
from slimpyomo.models.slim_binary import binary_slim


def any_of_ip(
    data: Dataset,
    *,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    positive_weight: float | str = 1.0,
) -> pyo.ConcreteModel:
    """Build the model of an OR of conditions: a checklist on which one item is enough.

    Parameters
    ----------
    data, c0, constraints, positive_weight
        As in `checklist_ip`.

    Returns
    -------
    ConcreteModel
        As from `slim_ip`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import any_of_ip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.quantile(0.8), y > 140)
    >>> list(sp.solve(any_of_ip(data, constraints=[MaxSize(2)])).scorecard.points)
    ['bmi', 's5']
    """
    require_conditions(data, "Binarize it first.")
    zero_one = ZeroOne("any", data, positive_weight, c0)
    points, intercept = Domain(0, 1), (0, 0)
    model = binary_slim("Any of", data, dict.fromkeys(data.features, points), intercept, zero_one)
    return finish(model, zero_one, constraints)
