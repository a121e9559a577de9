"""Step 4 of a fit: a factory's model on some lines of a raw table, with the blocks attached."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyomo.environ as pyo

from slimpyomo.data.cuts import Cut
from slimpyomo.estimators.training import Training
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.blocks import BlockRule, attach

Factory = Callable[..., pyo.ConcreteModel]  # of a Dataset, and the terms


class Problem(NamedTuple):
    training: Training
    lines: pd.DataFrame
    cuts: Mapping[str, Cut]  # a line without one is a column as it stands
    factory: Factory
    terms: Mapping[str, Any]
    blocks: Sequence[BlockRule]
    one_way: Sequence[str] = ()  # the lines that share a sign with the others of their column

    def model(self, is_a_trial: bool = False) -> pyo.ConcreteModel:
        """On a raw table, a block on rates chooses a risk score's decision total, and leaves its risks alone."""
        with paused_collector:
            model = self.factory(self.training.dataset(self.lines, self.cuts, is_a_trial), **self.terms)
            model.formulation.chooses_its_decision = model.formulation.gives_one_risk
            attach(model, self.blocks)
            return attach(model, [partial(monotone, self.one_way)]) if self.one_way else model


def monotone(lines: Sequence[str], block: Any) -> None:
    """Of these lines, those of one column all raise the score, or all lower it."""
    m = block.model()
    counts = Counter(m.data.sources[j] for j in lines)
    block.rises = pyo.Var(
        [column for column, count in counts.items() if count > 1],
        within=pyo.Binary,
        doc="Whether the score rises with a column.",
    )
    block.one_way = pyo.ConstraintList(doc="Each threshold's points have the sign of its column.")
    for j in (j for j in lines if m.data.sources[j] in block.rises):
        points, rises = m.points[j], block.rises[m.data.sources[j]]
        block.one_way.add(points <= max(points.ub, 0) * rises)
        block.one_way.add(points >= min(points.lb, 0) * (1 - rises))


def listed_blocks(constraints: Any) -> list[Any]:
    if isinstance(constraints, Iterable) and not isinstance(constraints, str):
        return list(constraints)
    return [] if constraints is None else [constraints]
