"""Finding a lazy rule that reads another model, as a closure still does after its own model is cloned."""

import dis
import functools
import gc
import sys
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.component import Component, ComponentData
from pyomo.core.pyomoobject import PyomoObject

from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError

_HOLDERS = (dict, list, tuple, set, frozenset, CellType, MethodType, SimpleNamespace, functools.partial, PyomoObject)


def refuse_rule_of_another_model(model: pyo.ConcreteModel, lazy: Any) -> None:
    """Trial cards are loaded into this model's variables only, so a rule on any others would judge the wrong card."""
    waiting, seen = [lazy.check], dict[int, Any]()
    while waiting:
        thing = waiting.pop()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if not isinstance(thing, Component | ComponentData):
            waiting += _held_by(thing)
        elif thing.model() is not model and thing.model() is not None:
            raise InputError(
                f"The rule of {lazy.name} reads another model than the one being solved, as a closure does after "
                "clone(). Give this model a LazyConstraint of its own, or let the rule read only the card."
            )


def _held_by(thing: Any) -> Iterable[Any]:
    """Return what a rule can reach through this. Modules, classes and Python's own machinery lead to everything."""
    if isinstance(thing, FunctionType):
        named = [thing.__globals__.get(name) for name in _globals_in(thing.__code__)]
        return [thing.__closure__, thing.__defaults__, thing.__kwdefaults__, vars(thing), *named]
    if isinstance(thing, np.ndarray):
        return thing.flat if thing.dtype == object else ()
    if isinstance(thing, _HOLDERS):
        return gc.get_referents(thing)
    library = type(thing).__module__.partition(".")[0]
    if isinstance(thing, ModuleType | type | Dataset) or library in sys.stdlib_module_names:
        return ()
    return [*gc.get_referents(thing), *(m for m in vars(type(thing)).values() if callable(thing) and callable(m))]


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_in(inner)
