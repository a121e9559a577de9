"""Letting blocks name the columns and lines of a raw table, whether or not those are on offer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyomo.environ as pyo
from pyomo.core.base.boolean_var import IndexedBooleanVar
from pyomo.core.base.var import IndexedVar

from slimpyomo.errors import InputError


class _ByRawName(IndexedVar):
    def __getitem__(self, name: Any) -> Any:
        return super().__getitem__(found) if (found := _on_offer(self, name)) is not None else _nothing(self.model())


class _BooleanByRawName(IndexedBooleanVar):
    def __getitem__(self, name: Any) -> Any:
        if (found := _on_offer(self, name)) is not None:
            return super().__getitem__(found)
        _nothing(self.model())
        return self.model().not_offered_is_used


@contextmanager
def raw_names_in(model: pyo.ConcreteModel) -> Iterator[None]:
    """For a while, `selected["age>=65"]` finds its line however that is spelt, and is 0 if it is not on offer.

    An estimator offers only some lines, and other ones in each fold, so a block cannot know which to expect.
    """
    components = [one for name in ("points", "selected", "asked", "used") if (one := model.component(name)) is not None]
    classes = list(map(type, components))
    for component in components:
        component.__class__ = _ByRawName if component.ctype is pyo.Var else _BooleanByRawName
    try:
        yield
    finally:
        for component, original in zip(components, classes, strict=True):
            component.__class__ = original


def _on_offer(component: Any, name: Any) -> Any:
    if not isinstance(name, str) or name in component:
        return name
    model = component.model()
    lines = model.data.features_of(name)
    if lines and (name in model.SOURCES or component is model.asked):
        raise InputError(
            f"A block reads {component.name}[{name!r}], but `asked` goes by column, and the others by line. "
            "m.data.features_of gives a column's lines."
        )
    return lines[0] if lines else None


def _nothing(model: pyo.ConcreteModel) -> Any:
    if model.component("not_offered") is None:
        doc = "It stands for any column or line that a block names, but that is not on offer."
        model.not_offered = pyo.Var(within=pyo.RangeSet(0, 0), doc=doc)
        model.not_offered_is_used = pyo.BooleanVar(doc=doc)
        model.not_offered_is_used.associate_binary_var(model.not_offered)
    return model.not_offered
