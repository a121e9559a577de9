"""Making `pyo.SolverFactory("slimpyomo")` known to Pyomo, without importing Pyomo for those who only use a card."""

import sys
from importlib import import_module
from importlib.abc import MetaPathFinder
from typing import Any


class _WhenPyomoLoads(MetaPathFinder):
    """Pyomo has no entry point for solvers, so this watches for its import. It finds no module itself."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pyomo.environ":
            _register()


def register_with_pyomo() -> None:
    if "pyomo.environ" in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _WhenPyomoLoads())


def _register() -> None:
    factory = import_module("pyomo.opt").SolverFactory
    factory.register("slimpyomo", doc="Proves the best card of a model from slimpyomo.models")(_solver)


def _solver(**options: Any) -> Any:
    return import_module("slimpyomo.drivers.pyomo_solver").PyomoSolver(**options)
