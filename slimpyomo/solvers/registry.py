"""Solvers by name."""

from collections.abc import Mapping
from typing import Any

import pyomo.environ as pyo

from slimpyomo.errors import SolverUnavailableError, suggest
from slimpyomo.solvers.base import Solver
from slimpyomo.solvers.generic import Generic
from slimpyomo.solvers.gurobi import Gurobi
from slimpyomo.solvers.highs import Highs
from slimpyomo.solvers.scip import Scip

_ADAPTERS: dict[str, type[Solver]] = {"scip": Scip, "gurobi": Gurobi, "highs": Highs}
_ALIASES = {"scip_persistent": "scip", "gurobi_persistent": "gurobi", "appsi_highs": "highs"}
_FREE = "The free solvers 'scip' and 'highs' come with slimpyomo."

WELL_KNOWN = (*_ADAPTERS, "cbc", "glpk", "cplex", "xpress")


def adapter(name: str, seed: int = 0, options: Mapping[str, Any] | None = None) -> Solver:
    """Return the adapter for a name, whether or not its solver is installed."""
    name = _ALIASES.get(name.lower(), name.lower())
    return _ADAPTERS.get(name, Generic)(name, seed, options or {})


def find_solver(name: Any, seed: int = 0, options: Mapping[str, Any] | None = None) -> Solver:
    """Return a solver that is ready to use."""
    if not isinstance(name, str):
        raise SolverUnavailableError(f"solver must be a name, not {name!r}. {_FREE}")
    solver = adapter(name, seed, options)
    if solver.version() is None:
        if solver.name not in pyo.SolverFactory and not solver.nonlinear:
            raise SolverUnavailableError(f"Unknown solver {name!r}. {suggest(name, WELL_KNOWN)} {_FREE}")
        raise SolverUnavailableError(f"The solver {name!r} is not installed, or has no licence. {_FREE}")
    solver.check_options()
    return solver
