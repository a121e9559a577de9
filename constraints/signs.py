"""The direction in which a feature may move the score."""

from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from slimpyomo.constraints.names import Names, keep_names


@dataclass(frozen=True)
class Signs:
    """The `positive` features never lower the score, and the `negative` ones never raise it."""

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
