"""What a factory records about its model, for `solve` to read back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import pyomo.environ as pyo

from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError


class Formulation(ABC):
    """The meaning of a model's `loss`, and a record of the model as it was built. It is `model.formulation`."""

    kind: ClassVar[str]  # of the cards that it yields
    methods: tuple[str, ...]  # the textbook routes that solve it, the better first
    scale = 1.0

    def __init__(self, default_intercept: bool) -> None:
        self.default_intercept = default_intercept
        self.built_bounds: pyo.ComponentMap = pyo.ComponentMap()
        self.core: pyo.ComponentMap = pyo.ComponentMap()

    @abstractmethod
    def loss(self, data: Dataset, scores: Floats) -> float:
        """Return the weighted mean loss, given total + intercept for each distinct row."""

    def record(self, model: pyo.ConcreteModel) -> None:
        """Note everything that is in the model now as its core."""
        self.built_bounds.update((v, v.bounds) for v in model.component_data_objects(pyo.Var))
        self.core.update((row, row.expr) for row in model.component_data_objects((pyo.Constraint, pyo.Objective)))

    def is_as_built(self, row: Any) -> bool:
        return row in self.core and row.active and row.expr is self.core[row] and row.model() is not None

    def edited_core(self) -> Iterator[Any]:
        """Yield the core rows and the objective, if they were switched off, rewritten or removed."""
        return (row for row in self.core if not self.is_as_built(row) or not _in_active_blocks(row))


def _in_active_blocks(component: Any) -> bool:
    block = component.parent_block()
    return block is None or (block.active and _in_active_blocks(block))


def formulation_of(model: Any) -> Formulation:
    formulation = getattr(model, "formulation", None)
    if not isinstance(formulation, Formulation):
        raise InputError("This is not a slimpyomo model. Build it with a factory from slimpyomo.models.")
    return formulation
