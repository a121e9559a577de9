"""Step 4 of a fit: a factory's model on some lines of a raw table, with the blocks attached."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw_table import Purpose
from slimpyomo.estimators.found_rules import FoundRules
from slimpyomo.estimators.sampling import holds_rows
from slimpyomo.estimators.training import Training
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.blocks import BlockRule, attach
from slimpyomo.models.parts.intercept import limits_the_intercept

Factory = Callable[..., pyo.ConcreteModel]  # of a Dataset, and the terms


class Problem(NamedTuple):
    training: Training
    lines: pd.DataFrame
    cuts: Mapping[str, Cut]  # a line without one is a column as it stands
    factory: Factory
    terms: Mapping[str, Any]
    blocks: Sequence[BlockRule]
    found: FoundRules = FoundRules()
    starts_at_zero: bool = False  # whether each column's safest bin scores 0

    def model(self, purpose: Purpose = "user") -> pyo.ConcreteModel:
        """On a raw table, a block on rates chooses a risk score's decision total, and leaves its risks alone."""
        cuts = {line: self.cuts[line] for line in self.lines if line in self.cuts}
        with paused_collector:
            model = self.factory(self.training.dataset(self.lines, cuts, purpose), **self.terms)
            model.formulation.chooses_its_decision = model.formulation.gives_one_risk
            model.formulation.starts_at_zero = self.starts_at_zero
            attach(model, self.blocks)
            if self.starts_at_zero and not model.formulation.is_scale_free and not model.data.table.requests.cases:
                model.formulation.starts_at_zero = not limits_the_intercept(model)  # which offsets would move
            return attach(model, self.found.blocks(cuts, model.data.table.requests.shaped))

    def on_a_sample(self, rows: int) -> "Problem":
        """Draw about so many rows. A block that holds data for each row is left out, as that would not follow them."""
        training, count = self.training, len(self.lines)
        if count <= rows:
            return self
        drawn = np.flatnonzero(np.random.default_rng(0).random(count) < rows / count)
        target = training.outcome.read(training.y, training.weights)
        drawn = np.union1d(
            drawn, _some_of_each(target.is_positive if target.rank is None else target.rank, training.weights)
        )
        sample, blocks = training.taking(drawn), [block for block in self.blocks if not holds_rows(block, training)]
        return self._replace(training=sample, lines=self.lines.iloc[drawn], blocks=blocks)


def _some_of_each(labels: np.ndarray, weights: Floats) -> np.ndarray:
    counted = np.flatnonzero(weights > 0)
    return counted[np.unique(labels[counted], return_index=True)[1]]


def listed_blocks(constraints: Any) -> list[Any]:
    if isinstance(constraints, Iterable) and not isinstance(constraints, str):
        return list(constraints)
    return [] if constraints is None else [constraints]
