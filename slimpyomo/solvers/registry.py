"""Finding the adapter for a solver's name, or for a Pyomo solver object."""

import inspect
from collections.abc import Mapping
from typing import Any

import pyomo.environ as pyo

from slimpyomo.errors import InputError, SolverUnavailableError, suggest
from slimpyomo.solvers.base import Solver
from slimpyomo.solvers.generic import Generic
from slimpyomo.solvers.gurobi import Gurobi
from slimpyomo.solvers.highs import Highs
from slimpyomo.solvers.scip import Scip

_OURS: dict[str, type[Solver]] = {"scip": Scip, "gurobi": Gurobi, "highs": Highs}
_registered: dict[str, type[Solver]] = {}
# Pyomo's other names for these solvers, and the classes of its interfaces to them.
_ALIASES = {
    **dict.fromkeys(("scip_direct", "scip_persistent"), "scip"),
    **dict.fromkeys(
        ("gurobi_direct", "gurobi_direct_v2", "gurobi_persistent", "gurobi_persistent_v2", "appsi_gurobi"), "gurobi"
    ),
    "appsi_highs": "highs",
    "appsi_cbc": "cbc",
    "appsi_cplex": "cplex",
}
_INTERFACES = {
    **dict.fromkeys(("ScipDirect", "ScipPersistent"), "scip"),
    **dict.fromkeys(("Gurobi", "GurobiDirect", "GurobiPersistent", "GUROBIFILE"), "gurobi"),
    "Highs": "highs",
}
_STRATEGIES = ("slimpyomo", "gdpopt", "mindtpy", "mpec", "multistart", "trustregion", "cp_optimizer", "scipy.")
_CONTINUOUS_ONLY = ("ipopt", "conopt")
_FREE = "The free solvers 'scip' and 'highs' come with slimpyomo."


def register_solver(name: str, adapter: type[Solver]) -> None:
    """Let `solver=name` use your own adapter, in this process.

    Parameters
    ----------
    name : str
        In any letter case. It cannot be one of Pyomo's names for SCIP, Gurobi or HiGHS.
    adapter : type
        A subclass of `slimpyomo.solvers.Solver`. Each solve makes an instance of its own.

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import slim_binary_ip
    >>> from slimpyomo.solvers import Outcome, Solver
    >>> class PlainHighs(Solver):
    ...     def version(self):
    ...         return "1"
    ...
    ...     def run(self, run):
    ...         results = pyo.SolverFactory("highs").solve(self.model, options={"mip_rel_gap": run.gap})
    ...         values = [variable.value for variable in self.variables]
    ...         return Outcome(pyo.check_optimal_termination(results), [values], results.problem.lower_bound)
    >>> sp.register_solver("plain", PlainHighs)
    >>> sp.solve(slim_binary_ip(sp.Dataset([[0], [1], [1]], [0, 1, 0])), "plain", "mip").status
    'optimal'
    """
    if not isinstance(name, str) or not name:
        raise InputError(f"A solver's name must be text, such as 'mine', not {name!r}.")
    if name.lower() in _OURS | _ALIASES:
        raise InputError(f"The name {name!r} belongs to a built-in adapter. Choose another.")
    if not (isinstance(adapter, type) and issubclass(adapter, Solver)) or inspect.isabstract(adapter):
        raise InputError(
            f"{adapter!r} is no adapter. Pass a subclass of slimpyomo.solvers.Solver that has version and run."
        )
    _registered[name.lower()] = adapter


def known_names() -> list[str]:
    return list(dict.fromkeys([*_OURS, "cbc", "glpk", "cplex", "xpress", "mosek", "baron", *_registered]))


def adapter(name: str, seed: int = 0, options: Mapping[str, Any] | None = None) -> Solver:
    """Return the adapter for a name, whether or not its solver is installed."""
    name = _ALIASES.get(name.lower(), name.lower())
    return (_OURS | _registered).get(name, Generic)(name, seed, options or {})


def find_solver(solver: Any, seed: int = 0, options: Mapping[str, Any] | None = None) -> Solver:
    """Return an adapter that is ready to use."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"solver_options must map option names to values, not {options!r}.")
    found = adapter(solver, seed, options) if isinstance(solver, str) else _adapter_of(solver, seed, options or {})
    names = f"{found.name} {type(solver).__module__}"
    if isinstance(found, Generic) and any(word in names for word in (*_STRATEGIES, *_CONTINUOUS_ONLY)):
        raise InputError(
            f"{found.name!r} is no MIP solver, and gives no bound that a proof could use. Logic and disjunctions "
            f"work on any solver here. {_FREE}"
        )
    if found.version() is None:
        if isinstance(solver, str) and found.name not in {*pyo.SolverFactory, *_registered} and not found.nonlinear:
            raise SolverUnavailableError(f"Unknown solver {solver!r}. {suggest(solver, known_names())} {_FREE}")
        raise SolverUnavailableError(f"The solver {found.name!r} is not installed, or has no licence. {_FREE}")
    found.check_options()
    return found


def _adapter_of(given: Any, seed: int, options: Mapping[str, Any]) -> Solver:
    """One of Pyomo's own interfaces to SCIP, Gurobi or HiGHS passes its options on to the adapter for that solver."""
    if isinstance(given, type) or not (hasattr(type(given), "solve") and hasattr(type(given), "available")):
        raise SolverUnavailableError(f"solver must be a name or a Pyomo solver object, not {given!r}. {_FREE}")
    own = getattr(given, "config", None)
    options = {**dict(given.options if hasattr(given, "options") else getattr(own, "solver_options", {})), **options}
    kind = next(base for base in type(given).__mro__ if not base.__name__.startswith("LegacySolver"))
    is_plain = (
        kind.__module__.startswith("pyomo.") and "solve" not in vars(given) and not vars(given).get("_manage_env")
    )
    if is_plain and kind.__name__ in _INTERFACES:
        return adapter(_INTERFACES[kind.__name__], seed, options)
    return Generic(str(getattr(given, "name", None) or kind.__name__).lower(), seed, options, given)
