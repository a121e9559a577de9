"""Turning a model's logic and disjunctions into linear rows, on a clone."""

from collections.abc import Iterator
from typing import Any

import pyomo.environ as pyo
from pyomo.core.base.component import ActiveComponent
from pyomo.gdp import Disjunct, Disjunction, GDP_Error

from slimpyomo.errors import InputError
from slimpyomo.models.parts.formulation import ALL_BLOCKS

_READ_TYPES = (*ALL_BLOCKS, Disjunction, pyo.Constraint, pyo.LogicalConstraint, pyo.Objective, pyo.Suffix)


class Linearized:
    """A model with linear rows only, and the way back to the user's model, which is left as it is."""

    def __init__(self, original: pyo.ConcreteModel) -> None:
        self.original = self.model = original
        self._copies: dict[Any, Any] = {}
        self._owners: dict[str, str] = {}
        _refuse_unread_components(original)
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
        for boolean in self.original.component_data_objects(pyo.BooleanVar, descend_into=ALL_BLOCKS):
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


def _refuse_unread_components(model: pyo.ConcreteModel) -> None:
    """Whatever the snapshot would not read must not pass as satisfied."""
    for component in model.component_objects(active=True, descend_into=ALL_BLOCKS):
        if isinstance(component, ActiveComponent) and component.ctype not in _READ_TYPES:
            raise InputError(
                f"{component.name} is a {component.ctype.__name__}, which solve cannot read. "
                "Write it with linear rows, Pyomo logic or a Disjunction."
            )
    disjunctions = model.component_data_objects(Disjunction, descend_into=ALL_BLOCKS)
    listed = {id(disjunct) for disjunction in disjunctions for disjunct in disjunction.disjuncts}
    for disjunct in model.component_data_objects(Disjunct, active=True, descend_into=ALL_BLOCKS):
        if id(disjunct) not in listed:
            raise InputError(f"{disjunct.name} is in no Disjunction. Put it in one, if need be with an empty Disjunct.")
