r"""One conjunction as a block: products of binaries under a limit on how many are 1 (Dash, 2023).

    inside_u = product over the conditions j that row u fails of (1 - selected_j)
    least <= sum_j selected_j <= most

The products are stated by the standard linearization:

    inside_u + selected_j <= 1                 for each j that u fails
    inside_u + sum over those j of selected_j >= 1
"""

from collections.abc import Sequence
from typing import Any

import pyomo.environ as pyo

from slimpyomo.data.raw import Flags
from slimpyomo.models.parts.products import link_products


def multilinear_terms(block: Any, holds: Flags, names: Sequence[Any], least: int, most: int, pull: Any = None) -> None:
    """Fill a block with `selected[name]`, `inside[row]` and their links, for a table of rows by conditions.

    `pull` may give a number for each row: positive where the model gains only from a larger `inside`, and negative
    where only from a smaller. Such a row gets just the link that holds it back.
    """
    block.selected = pyo.Var(names, within=pyo.Binary, doc="Whether a condition is in the conjunction.")
    link_products(block, holds, least, most, pull)
