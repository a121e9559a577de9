r"""An M-of-N checklist (Ustun, 2017, Table 2.2): SLIM on 0/1 features, with

    points_j in {0, 1},  intercept = 1 - M,  1 <= M <= the number of features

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


def checklist_ip(
    data: Dataset,
    *,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    positive_weight: float | str = 1.0,
) -> pyo.ConcreteModel:
    """Build the model of an M-of-N checklist: each item is worth one point, and the intercept is 1 - M.

    Parameters
    ----------
    data : Dataset
        Its features hold 0 or 1.
    c0, constraints, positive_weight
        As in `slim_ip`.

    Returns
    -------
    ConcreteModel
        As from `slim_ip`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import checklist_ip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> card = sp.solve(checklist_ip(data, constraints=[MaxSize(3)])).scorecard
    >>> print("At least", int(1 - card.intercept), "of", list(card.points))
    At least 2 of ['bmi', 'bp', 's5']
    """
    require_conditions(data, "Binarize it first.")
    zero_one = ZeroOne("checklist", data, positive_weight, c0)
    points, intercept = Domain(0, 1), (1 - len(data.features), 0)
    model = binary_slim("Checklist", data, dict.fromkeys(data.features, points), intercept, zero_one)
    return finish(model, zero_one, constraints)
