r"""One conjunction as a block: products of binaries under a limit on how many are 1 (Dash, 2023).

    inside_u = product over the conditions j that row u fails of (1 - selected_j)
    least <= sum_j selected_j <= most

The products are stated by the standard linearization:

    inside_u + selected_j <= 1                 for each j that u fails
    inside_u + sum over those j of selected_j >= 1
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.raw import Flags
from slimpyomo.kernels.process import paused_collector
from slimpyomo.models.parts.expressions import weighted_sum


def multilinear_terms(block: Any, holds: Flags, names: Sequence[Any], least: int, most: int, pull: Any = None) -> None:
    """Fill a block with `selected[name]`, `inside[row]` and their links, for a table of rows by conditions.

    `pull` may give a number for each row: positive where the model gains only from a larger `inside`, and negative
    where only from a smaller. Such a row gets just the link that holds it back.
    """
    block.selected = pyo.Var(names, within=pyo.Binary)
    link_products(block, holds, least, most, pull)


def link_products(block: Any, holds: Flags, least: int, most: int, pull: Any) -> None:
    """Do the same in a block that already has `selected`."""
    block.inside = pyo.Var(range(len(holds)), bounds=(0, 1))
    selected = list(block.selected.values())
    block.cardinality = pyo.Constraint(expr=(least, weighted_sum([1] * len(selected), selected), most))
    block.failing_excludes, block.meeting_all_includes = pyo.ConstraintList(), pyo.ConstraintList()
    with paused_collector:
        for row, inside in block.inside.items():
            failed = [selected[j] for j in np.flatnonzero(~holds[row]).tolist()]
            for variable in failed if pull is None or pull[row] >= 0 else ():
                block.failing_excludes.add(weighted_sum((1, 1), (inside, variable)) <= 1)
            if pull is None or pull[row] <= 0:
                block.meeting_all_includes.add(weighted_sum([1] * (1 + len(failed)), [inside, *failed]) >= 1)
