"""Turning a model's logic and disjunctions into linear rows, on a clone."""

from collections.abc import Iterator
from typing import Any

import pyomo.environ as pyo
from pyomo.gdp import Disjunct, Disjunction, GDP_Error

from slimpyomo.errors import InputError

_ALL_BLOCKS = (pyo.Block, Disjunct)


class Linearized:
    """A model with linear rows only, and the way back to the user's model, which is left as it is."""

    def __init__(self, original: pyo.ConcreteModel) -> None:
        self.original = self.model = original
        self._copies: dict[Any, Any] = {}
        self._owners: dict[str, str] = {}
        for unsupported in original.component_data_objects(pyo.SOSConstraint, active=True):
            raise InputError(f"{unsupported.name} is an SOS constraint. Write it with binary variables instead.")
        logic = original.component_objects((pyo.LogicalConstraint, Disjunction, Disjunct), active=True)
        if owners := dict.fromkeys(map(self.owner, logic)):
            self.model = original.clone(memo=self._copies)
            for owner in sorted(owners, key=lambda name: original.component(name).ctype is Disjunct):
                self._transform(owner)

    def twin(self, component: Any) -> Any:
        """Return the counterpart of one of the user's components."""
        return self._copies.get(id(component), component)

    def owner(self, component: Any) -> str:
        """Name the component of the model itself that holds this one."""
        while component.parent_block().parent_block() is not None:
            component = component.parent_block()
        name = component.parent_component().local_name
        return self._owners.get(name, name)

    def booleans(self) -> Iterator[tuple[Any, Any]]:
        """Yield each of the user's Boolean variables that has a binary here, with that binary."""
        for boolean in self.original.component_data_objects(pyo.BooleanVar, descend_into=_ALL_BLOCKS):
            if (binary := self.twin(boolean).get_associated_binary()) is not None:
                yield boolean, binary

    def _transform(self, owner: str) -> None:
        """Transform one top-level component, and credit it with whatever that adds to the model itself."""
        target, before = self.model.component(owner), set(self.model.component_map())
        if target.ctype is Disjunct:
            return
        try:
            if target.ctype is pyo.LogicalConstraint:
                self._move_into_block(target)
                target = self.model.component(owner)
            if target.ctype is pyo.Block:
                pyo.TransformationFactory("core.logical_to_linear").apply_to(self.model, targets=[target])
            pyo.TransformationFactory("gdp.bigm").apply_to(self.model, targets=[target])
        except GDP_Error as error:
            raise InputError(f"Cannot turn {owner} into linear rows: {error} Bound its variables.") from error
        self._owners |= dict.fromkeys(set(self.model.component_map()) - before, owner)

    def _move_into_block(self, component: Any) -> None:
        name, block = component.local_name, pyo.Block()
        self.model.del_component(component)
        self.model.add_component(name, block)
        block.add_component(name, component)
