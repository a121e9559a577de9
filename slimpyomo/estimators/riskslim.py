"""A risk score from a raw table, as the thesis states it."""

from collections.abc import Iterable
from typing import Any

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.estimators.risk_score import RiskScoreClassifier
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.models.parts.domains import Points
from slimpyomo.models.parts.logistic import Scale


class RiskSLIMClassifier(RiskScoreClassifier):
    """`RiskScoreClassifier` with the thesis's settings: a point is one unit of log-odds, and every line is offered.

    Parameters
    ----------
    ridge : float or "auto"
        With 0, as in the thesis, a line whose rows all have one label gets the most points.
    binarizer : Binarizer, optional
        By default ``Binarizer()``. No line is left out, and a column's points may turn.
    max_size, constraints, points, c0, scale, positive, solver, time_limit, n_jobs, verbose
        As in `RiskScoreClassifier`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(max_size=3).fit(X, y > 140)
    >>> score.result_.status, score.scorecard_.points
    ('optimal', {'bmi >= 27': 1, 'bp >= 108': 1, 's5 >= 4.6': 1})
    """

    _guards_lines, _default_binarizer = False, Binarizer()
    ridge: Any = 0.0  # for a pickle from before there was one

    def __init__(
        self,
        max_size: int | None = 5,
        *,
        constraints: Iterable[BlockRule] | None = (),
        points: Points = (-5, 5),
        c0: float | None = None,
        scale: Scale = 1.0,
        ridge: float | str = "auto",
        binarizer: Binarizer | None = None,
        positive: Any = None,
        solver: str = "scip",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        super().__init__(
            max_size,
            constraints=constraints,
            points=points,
            c0=c0,
            scale=scale,
            ridge=ridge,
            binarizer=binarizer,
            positive=positive,
            solver=solver,
            time_limit=time_limit,
            n_jobs=n_jobs,
            verbose=verbose,
        )
