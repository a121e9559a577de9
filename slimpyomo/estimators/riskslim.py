"""A risk score from a raw table, as the thesis states it."""

from dataclasses import KW_ONLY, dataclass

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.estimators.risk_score import RiskScoreClassifier


@dataclass(eq=False, repr=False)
class RiskSLIMClassifier(RiskScoreClassifier):
    """`RiskScoreClassifier` with the thesis's settings: a point is one unit of log-odds, and every line is offered.

    Parameters
    ----------
    ridge : float or "auto"
        With 0, as in the thesis, a line whose rows all have one label gets the most points.
    binarizer : Binarizer, optional
        By default ``Binarizer()``. No line is left out, and a column's points may turn or be negative.
    max_size, max_columns, max_bins, min_bin_share, shapes, missing, special, credit
        As in `RiskScoreClassifier`.
    constraints, points, c0, scale, positive, solver, method, time_limit, n_jobs, verbose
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

    _: KW_ONLY
    scale: float | str = 1.0
