"""What the generic adapter knows of each solver: its names for the terms of a run, and what it may be believed in."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pyomo.common.dependencies import attempt_import

mosek, _ = attempt_import("mosek")


class Vendor(NamedTuple):
    """Without an option for the `seconds`, Pyomo's `timelimit` sets them."""

    gap: str
    seed: str | None
    seconds: str | None
    settings: Mapping[str, Any]  # one thread, and tolerances below the gap that counts as a proof
    has_bound_when_stopped: bool = False  # through its Python package; one from a log is too rough to certify
    gap_line: str | None = None  # in the log, where nothing else tells a stop at the gap from any other
    is_licensed: Callable[[], bool] = lambda: True
    is_past_licence: Callable[[Any, Exception], bool] = lambda interface, error: False


def _mosek_is_licensed() -> bool:
    """Pyomo's own check asks for the nonlinear feature, which a MIP does not need."""
    try:
        with mosek.Env() as environment:
            environment.checkoutlicense(mosek.feature.pts)
    except mosek.Error:
        return False
    return True


def _cplex_is_past_licence(interface: Any, error: Exception) -> bool:
    return error.args[2:] == (1016,)


def _xpress_is_past_licence(interface: Any, error: Exception) -> bool:
    problem = getattr(interface, "_solver_model", None)
    return problem is not None and problem.attributes.errorcode == 120


_VENDORS = {
    "cbc": Vendor("ratio", "randomCbcSeed", None, {"threads": 0}),  # it counts the threads beside its own
    "glpk": Vendor("mipgap", "seed", None, {}, gap_line="RELATIVE MIP GAP TOLERANCE REACHED"),
    "cplex": Vendor(
        "mip_tolerances_mipgap",
        "randomseed",
        "timelimit",
        {"threads": 1, "mip_tolerances_absmipgap": 0, "mip_tolerances_integrality": 1e-9},
        has_bound_when_stopped=True,
        is_past_licence=_cplex_is_past_licence,
    ),
    # By default Xpress drops every node within 0.01% of its best solution, whatever the gap.
    "xpress": Vendor(
        "miprelstop",
        "randomseed",
        "timelimit",
        {"threads": 1, "miprelcutoff": 0.0, "mipaddcutoff": 0.0},
        has_bound_when_stopped=True,
        is_past_licence=_xpress_is_past_licence,
    ),
    "mosek": Vendor(
        "dparam.mio_tol_rel_gap",
        "iparam.mio_seed",
        "dparam.optimizer_max_time",
        {"iparam.num_threads": 1},
        is_licensed=_mosek_is_licensed,
    ),
    "baron": Vendor("EpsR", None, "MaxTime", {"threads": 1}),
    "gurobi": Vendor("MIPGap", "Seed", "TimeLimit", {"Threads": 1}),
    "highs": Vendor("mip_rel_gap", "random_seed", "time_limit", {"threads": 1}),
    "scip": Vendor("limits/gap", "randomization/randomseedshift", "limits/time", {}),
}


def vendor_of(name: str) -> Vendor | None:
    return next((vendor for stem, vendor in _VENDORS.items() if stem in name), None)
