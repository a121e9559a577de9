"""`solve`: from a model to a verified card and its certificate."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import joblib
import pyomo.environ as pyo

from slimpyomo.data.checks import number, whole_number
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.conflict import explain_conflict
from slimpyomo.drivers.core.progress import progress_display
from slimpyomo.drivers.core.reading import read_model
from slimpyomo.drivers.core.verify import certify
from slimpyomo.drivers.regions.result import HeavySet
from slimpyomo.drivers.regions.search import solve_region
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.rules.routes import solve_rules
from slimpyomo.drivers.scores.logistic.routes import solve_risk
from slimpyomo.drivers.scores.search import DEFAULT_GAP, Search, Settings
from slimpyomo.drivers.scores.slices import warm_up_workers
from slimpyomo.drivers.scores.snapshot import Snapshot
from slimpyomo.drivers.scores.zero_one.routes import solve_errors
from slimpyomo.errors import InputError, list_some
from slimpyomo.kernels.process import one_blas_thread
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.models.parts.formulation import ALL_BLOCKS, Formulation, formulation_of
from slimpyomo.solvers.base import Solver
from slimpyomo.solvers.registry import find_solver


def solve(
    model: pyo.ConcreteModel,
    solver: str = "scip",
    method: str = "auto",
    time_limit: float | None = 60,
    *,
    n_jobs: int | None = None,
    shards: int | None = None,
    seed: int = 0,
    gap: float = DEFAULT_GAP,
    verbose: bool | None = None,
    solver_options: Mapping[str, Any] | None = None,
) -> Result | RuleResult | HeavySet:
    """Find the best card that a model allows, and prove it.

    The solution is left in the model's variables. The model can then be edited and solved again.

    Parameters
    ----------
    model : ConcreteModel
        From a factory in `slimpyomo.models`.
    solver : str
        "scip", "gurobi", "highs", or any other MIP solver that Pyomo can drive.
    method : {"auto", "lcpa", "cpa", "minlp", "mip", "cg"}
        "auto" screens subsets in compiled code, and calls the solver for what that cannot settle.
        The others are textbook routes without screening.
    time_limit : float or None
        In seconds. At the limit, or at Ctrl-C, the best card so far is returned with a true bound.
    n_jobs : int, optional
        Threads for screening: by default all cores, and negative numbers count back from that, as in joblib.
        The proved card does not depend on it.
    shards : int, optional
        Screen a score's tree in so many joblib jobs at a time, instead of on threads. Inside
        ``joblib.parallel_config(backend="dask")`` they go to the cluster. The certificate does not depend on it.
    seed : int
    gap : float
        The relative gap within which a card counts as optimal.
    verbose : bool, optional
        Whether to show progress on standard error. By default, only if that is a terminal.
    solver_options : mapping, optional
        Passed to the solver under its own names.

    Returns
    -------
    Result, or RuleResult for a rule set, or HeavySet for one conjunction

    Raises
    ------
    InputError, InfeasibleError, NoSolutionError, SolverUnavailableError, VerificationError
    """
    formulation = formulation_of(model)
    settings = read_settings(time_limit, n_jobs, seed, gap)
    if not isinstance(solver_options, Mapping | None):
        raise InputError(f"solver_options must map option names to values, not {solver_options!r}.")
    adapter = find_solver(solver, settings.seed, solver_options)
    _check_method(method, formulation, adapter)
    if shards is not None:
        if method != "auto" or formulation.kind in ("rules", "region"):
            raise InputError("Only the screening of a score, with method='auto', runs in shards. Leave shards out.")
        settings = settings._replace(shards=whole_number(shards, "shards", low=1))
    silent = verbose is not None and not verbose
    if formulation.kind in ("rules", "region"):
        warm_up("rules", silent)
        with running(time_limit) as clock, _restoring_values_on_error(model):
            if formulation.kind == "region":
                return solve_region(model, adapter, method, settings, clock)
            return solve_rules(model, adapter, method, settings, clock, verbose)
    folder = "logistic" if formulation.kind == "risk" else "zero_one"
    warm_up(folder, silent)
    if settings.shards:
        warm_up_workers(folder, settings.shards)

    def run(search: Search) -> Search:
        if search.bound < math.inf:
            (solve_risk if formulation.kind == "risk" else solve_errors)(search, adapter, method)
        return search

    def is_infeasible(snapshot: Snapshot) -> bool | None:
        search = run(Search(snapshot, settings._replace(gap=math.inf), clock))
        return True if search.bound == math.inf else False if search.best is not None else None

    with running(time_limit) as clock, _restoring_values_on_error(model):
        snapshot = read_model(model)
        with progress_display(verbose) as show:
            search = run(Search(snapshot, settings, clock, show))
            if search.best is not None:
                return certify(search)
        if search.bound == math.inf:
            raise explain_conflict(snapshot, is_infeasible)
        raise clock.no_solution()


def read_settings(time_limit: float | None, n_jobs: int | None, seed: int, gap: float) -> Settings:
    if time_limit is not None and time_limit != math.inf:
        number(time_limit, "time_limit", low=0)
    return Settings(number(gap, "gap", 0, 1), whole_number(seed, "seed", 0, 2**30), _threads(n_jobs))


@contextmanager
def running(time_limit: float | None) -> Iterator[Clock]:
    """Start the clock, catch Ctrl-C, and keep BLAS to one thread."""
    clock = Clock(time_limit)
    with clock.catching_interrupts(), one_blas_thread:
        yield clock


def _threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        return int(joblib.cpu_count())
    if whole_number(n_jobs, "n_jobs") == 0:
        raise InputError("n_jobs cannot be 0. Give a number of threads, or -1 for all cores.")
    return int(n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs))


def _check_method(method: str, formulation: Formulation, solver: Solver) -> None:
    allowed = ("auto", *formulation.methods)
    if method != "auto" and formulation.is_scale_free:
        raise InputError(
            f"method={method!r} cannot search a free scale. Use method='auto', or fix the scale, as in scale=1."
        )
    if method not in allowed:
        hint = (
            " 'minlp' is for loss='exact', and 'lcpa' and 'cpa' are for loss='cuts'."
            if formulation.kind == "risk"
            else ""
        )
        raise InputError(f"method={method!r} cannot solve this model. Choose from {list_some(allowed)}.{hint}")
    if method == "lcpa" and not solver.lazy_cuts:
        raise InputError(f"method='lcpa' needs lazy cuts, which {solver.name} lacks. Use 'cpa', or solver='scip'.")
    if method == "minlp" and not solver.nonlinear:
        raise InputError(f"method='minlp' needs a MINLP solver, which {solver.name} is not. Use solver='scip'.")


@contextmanager
def _restoring_values_on_error(model: pyo.ConcreteModel) -> Iterator[None]:
    """Lazy rules see trial cards in the variables. After a failure, none must be mistaken for a solution."""
    before = save_values(model)
    try:
        yield
    except BaseException:
        restore_values(before)
        raise


def save_values(model: pyo.ConcreteModel) -> list[tuple[Any, Any]]:
    variables = model.component_data_objects((pyo.Var, pyo.BooleanVar), descend_into=ALL_BLOCKS)
    return [(variable, variable.value) for variable in variables]


def restore_values(values: list[tuple[Any, Any]]) -> None:
    for variable, value in values:
        variable.set_value(value, skip_validation=True)
