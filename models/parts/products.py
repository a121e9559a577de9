"""The standard linearization of the products in `models.multilinear`, for a block that already has `selected`."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.raw import Flags
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.expressions import weighted_sum


def link_products(block: Any, holds: Flags, least: int, most: int, pull: Any) -> None:
    block.inside = pyo.Var(range(len(holds)), bounds=(0, 1), doc="Whether a row meets every selected condition.")
    selected = list(block.selected.values())
    block.cardinality = pyo.Constraint(
        expr=(least, weighted_sum([1] * len(selected), selected), most),
        doc="The number of conditions is within its limits.",
    )
    block.failing_excludes = pyo.ConstraintList(doc="A row that fails a selected condition is outside.")
    block.meeting_all_includes = pyo.ConstraintList(doc="A row that fails no selected condition is inside.")
    with paused_collector:
        for row, inside in block.inside.items():
            failed = [selected[j] for j in np.flatnonzero(~holds[row]).tolist()]
            for variable in failed if pull is None or pull[row] >= 0 else ():
                block.failing_excludes.add(weighted_sum((1, 1), (inside, variable)) <= 1)
            if pull is None or pull[row] <= 0:
                block.meeting_all_includes.add(weighted_sum([1] * (1 + len(failed)), [inside, *failed]) >= 1)
