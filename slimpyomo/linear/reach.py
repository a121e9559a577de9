"""Finding a lazy rule that reads another model, as a closure still does after its own model is cloned."""

import dis
import functools
import gc
import sys
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.core.base.component import Component, ComponentData
from pyomo.core.pyomoobject import PyomoObject

from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError

_HOLDERS = (dict, list, tuple, set, frozenset, CellType, MethodType, SimpleNamespace, functools.partial, PyomoObject)


def refuse_rule_of_another_model(model: pyo.ConcreteModel, lazy: Any) -> None:
    """Trial cards are loaded into this model's variables only, so a rule on any others would check the wrong card."""
    for thing in reachable_from(lazy.check):
        if isinstance(thing, Component | ComponentData) and thing.model() is not model and thing.model() is not None:
            raise InputError(
                f"The rule of {lazy.name} reads another model than the one being solved, as a closure does after "
                "clone(). Give this model a LazyConstraint of its own, or let the rule read only the card."
            )


def reachable_from(rule: Any) -> Iterator[Any]:
    """Yield the objects that a rule holds or names, down to Pyomo's components."""
    waiting, seen = [rule], dict[int, Any]()
    while waiting:
        if id(thing := waiting.pop()) not in seen:
            yield seen.setdefault(id(thing), thing)
            waiting += _held_by(thing)


def _held_by(thing: Any) -> Iterable[Any]:
    """Return what a rule can reach through this. Modules, classes and Python's own machinery lead to everything."""
    if isinstance(thing, FunctionType):
        named = [thing.__globals__.get(name) for name in _globals_in(thing.__code__)]
        return [thing.__closure__, thing.__defaults__, thing.__kwdefaults__, vars(thing), *named]
    if isinstance(thing, Component | ComponentData):
        return ()
    if isinstance(thing, pd.Series | pd.DataFrame):
        return [cell for _, cells in pd.DataFrame(thing).items() if cells.dtype == object for cell in cells]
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
