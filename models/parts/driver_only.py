"""Constraints that only slimpyomo's drivers can meet. Any other solver finds them nonlinear, and refuses the model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.constraint import ScalarConstraint
from pyomo.gdp import Disjunction

from slimpyomo.data.columns import Floats
from slimpyomo.models.parts.lazy import is_lazy


class DriverFunction(pyo.ExternalFunction):
    """A function of variables that Pyomo can print and evaluate, but that has no algebraic form to give a solver."""

    def __init__(self, function: Callable[[Any, Floats], float], doc: str) -> None:
        """`function` takes the model, and the values of the arguments."""
        super().__init__(doc=doc)
        self.function = function

    def evaluate(self, args: Sequence[Any]) -> float:
        return self.function(self.parent_block(), np.array([pyo.value(arg) for arg in args], np.float64))

    def _pprint(self) -> tuple[Any, ...]:
        return [], (), None, None


class Guard(ScalarConstraint):
    """A constraint that is active just while the model holds something that another solver would silently drop.

    Blocks are added and switched off without the factory's knowing, so that is worked out whenever Pyomo asks.
    """

    @property
    def active(self) -> bool:
        return self._active and self.parent_block() is not None and _needs_a_driver(self.parent_block())


def add_guard(model: pyo.ConcreteModel) -> None:
    """Its function takes variables that no user fixes, or a solver would take it for a constant."""
    model.solved_by_slimpyomo = DriverFunction(_one, doc="It is 1, but no other solver can tell.")
    unfixed = [model.loss] if hasattr(model, "loss") else model.selected.values()
    model.needs_slimpyomo = Guard(
        expr=model.solved_by_slimpyomo(*unfixed) == 1,
        doc="Active while the model has costs, logic, lazy rules or more that other solvers would drop.",
    )


def _one(model: Any, values: Floats) -> float:
    return 1.0


def _needs_a_driver(model: Any) -> bool:
    formulation = model.formulation
    if formulation.unstated or _holds_logic(model):
        return True
    added = (b for b in model.component_objects(pyo.Block, descend_into=False) if b.local_name not in formulation.links)
    blocks = (block for component in added for top in component.values() for block in top.block_data_objects(True))
    return any(is_lazy(block) or getattr(block, "cost", None) is not None or _holds_logic(block) for block in blocks)


def _holds_logic(block: Any) -> bool:
    """A solver sees a fixed Boolean only if its binary is fixed too."""
    if any(True for _ in block.component_data_objects((pyo.LogicalConstraint, Disjunction), True, descend_into=False)):
        return True
    for boolean in block.component_data_objects(pyo.BooleanVar, descend_into=False):
        binary = boolean.get_associated_binary()
        if boolean.fixed and binary is not None and not (binary.fixed and binary.value == boolean.value):
            return True
    return False
