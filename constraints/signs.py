"""The direction in which a feature may move the score."""

from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from slimpyomo.constraints.names import Names, keep_names
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.lines import falls, has_direction
from slimpyomo.errors import InputError


@dataclass(frozen=True)
class Signs:
    """The `positive` features never lower the score, and the `negative` ones never raise it.

    Parameters
    ----------
    positive, negative : str or list of str
        Features or columns. On a raw table, a column's name means that the score moves that way as the column rises.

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
        block.sign = pyo.ConstraintList(doc="Each named feature moves the score only in its own direction.")
        for sign, names in ((1, self.positive), (-1, self.negative)):
            for name in names:
                for j, direction in _directions(m.data, name).items():
                    block.sign.add(sign * direction * m.points[j] >= 0)


def _directions(data: Dataset, name: str) -> dict[str, int]:
    """A raw column's sign is that of a rise in its value: it flips for "age < 40", and leaves gaps and codes free."""
    lines, cuts = data.features_of(name), {} if data.table is None else data.table.cuts
    if not lines or not all(j in cuts and cuts[j].column == name for j in lines):
        return dict.fromkeys(lines, 1)
    if any(cuts[j].known and not has_direction(cuts[j].known) for j in lines):
        raise InputError(
            f"Signs names {name!r}, whose categories have no order. List them from low to high in "
            f"Binarizer(ordered={{{name!r}: [...]}}), or name a line, such as {lines[0]!r}."
        )
    return {j: -1 if falls(cuts[j]) else 1 for j in lines if cuts[j].tests_values}
