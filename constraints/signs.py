"""The direction in which a feature may move the score."""

from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from slimpyomo.constraints.names import Names, keep_names


@dataclass(frozen=True)
class Signs:
    """The `positive` features never lower the score, and the `negative` ones never raise it.

    Parameters
    ----------
    positive, negative : str or list of str
        Features or sources. On a raw table, a column's name means that the score moves that way as the column rises.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Signs
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(3, constraints=[Signs(positive=["bmi", "s5"], negative="s3")])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bmi >= 27': 1, 'bp >= 108': 1, 's5 >= 4.6': 1}
    """

    positive: Names = ()
    negative: Names = ()

    def __post_init__(self) -> None:
        keep_names(self, "positive", may_be_empty=True)
        keep_names(self, "negative", may_be_empty=True)

    def __call__(self, block: Any) -> None:
        m = block.model()
        block.sign = pyo.ConstraintList()
        for sign, names in ((1, self.positive), (-1, self.negative)):
            for name in names:
                for j in m.data.features_of(name):
                    block.sign.add(sign * m.points[j] >= 0)
