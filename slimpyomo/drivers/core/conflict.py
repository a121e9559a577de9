"""Explaining an infeasible model by a minimal set of blocks."""

from collections.abc import Callable
from typing import Any

import pyomo.environ as pyo

from slimpyomo.drivers.core.standard_form import StandardForm
from slimpyomo.errors import InfeasibleError, list_some


def explain_conflict(
    standard_form: StandardForm, is_infeasible: Callable[[Any], bool | None], noun: str, limits: str
) -> InfeasibleError:
    """Find an irreducible infeasible set of blocks by a deletion filter, and return the error that names it.

    `is_infeasible` returns None if time ran out. `limits` names what the factory was given.
    """
    dropped: list[str] = []
    minimal = True
    for block in standard_form.blocks:
        verdict = is_infeasible(standard_form.without([*dropped, block]))
        minimal &= verdict is not None
        if verdict:
            dropped.append(block)
    blocks = [block for block in standard_form.blocks if block not in dropped]
    edits = _tightened_variables(standard_form)
    given = f"the bounds or fixed values set on {list_some(edits)}" if edits else limits
    if not blocks:
        message = f"No {noun} fits {given}. Relax them."
    elif len(blocks) == 1:
        message = f"No {noun} satisfies the block {blocks[0]!r}, given {given}. Relax or remove it."
    else:
        message = f"No {noun} satisfies these blocks together: {list_some(blocks, 50)}, given {given}. Relax one."
    return InfeasibleError(message + ("" if minimal else " Time ran out before the list could be narrowed."), blocks)


def _tightened_variables(standard_form: StandardForm) -> list[str]:
    model = standard_form.linearized.original
    names = [
        v.name for v, built in standard_form.linearized.formulation.built_bounds.items() if v.fixed or v.bounds != built
    ]
    return names + [boolean.name for boolean in model.component_data_objects(pyo.BooleanVar) if boolean.fixed]
