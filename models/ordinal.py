r"""A score for ordered grades: the continuation-ratio model (Fienberg, 1980, Section 6.3).

minimize    loss + any ridge + c0 * size
subject to  loss >= -sum_i w_i log P(the grade of row i) / sum_i w_i
            P(grade > k | grade >= k) = logistic(scale * (x_i . points + intercept_k))
            points integers in their domains; scale and each intercept_k real
"""

from collections.abc import Iterable

import pyomo.environ as pyo

from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.riskslim import staged_score
from slimpyomo.outcomes.grades import Grades


def ordinal_mip(
    data: Dataset,
    *,
    points: Points = (-5, 5),
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    ridge: float = 0.0,
) -> pyo.ConcreteModel:
    """Build the model of a score that gives each grade a probability, for `slimpyomo.solve`.

    Parameters
    ----------
    data : Dataset
        Built with ``grades=[...]``, from low to high.
    points, c0, constraints, ridge
        As in `riskslim_mip`, with a free scale.

    Returns
    -------
    ConcreteModel
        It has the components of `riskslim_mip`. Its card is a `GradeCard`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import ordinal_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y // 120, grades=[0, 1, 2])
    >>> sp.solve(ordinal_mip(data, constraints=[MaxSize(2)])).scorecard.points
    {'bmi': 1, 's5': 1}
    """
    outcome = Grades(require_dataset(data, "grades").classes, data.outcome)
    return staged_score(data, outcome, points, c0, ridge, constraints)
