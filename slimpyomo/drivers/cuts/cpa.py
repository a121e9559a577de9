"""The cutting plane algorithm (Ustun, 2017, Algorithm 4), for any MIP solver."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyomo.environ as pyo

from slimpyomo.drivers.core.control import Callback
from slimpyomo.drivers.core.family import read_settings
from slimpyomo.drivers.core.search import DEFAULT_GAP
from slimpyomo.drivers.cuts.master import Master
from slimpyomo.drivers.cuts.own_model import Call, CutResult
from slimpyomo.kernels.arrays import Floats
from slimpyomo.solvers.registry import find_solver


def run_cpa(master: Master) -> bool:
    """Solve the surrogate, cut off its solution, and repeat. Return whether nothing in it can beat the best."""
    while True:
        outcome = master.solve()  # steps 2 and 5 to 9: the optimum is a lower bound, its true objective an upper one
        if not outcome.finished or master.search.is_enough(outcome.bound):  # steps 1 and 10
            return master.is_exhausted(outcome)
        if not master.cut_off(outcome.solutions):  # steps 3 and 4
            return master.is_exhausted(outcome)


def cpa(
    model: pyo.ConcreteModel,
    *,
    loss: Any,
    variables: Iterable[Any],
    oracle: Callable[[Floats], tuple[float, Any]],
    solver: Any = "scip",
    time_limit: float | None = 60,
    gap: float = DEFAULT_GAP,
    seed: int = 0,
    verbose: bool | None = None,
    solver_options: Mapping[str, Any] | None = None,
    improvements: Iterable[str] | None = None,
    start: Any = None,
    callback: Callback | None = None,
) -> CutResult:
    """Do what `lcpa` does, on any MIP solver: solve the model anew after each round of cuts.

    Each round is a whole search, so it stalls on smaller problems. Its errors are those of `lcpa`.

    Parameters
    ----------
    model, loss, variables, oracle, time_limit, gap, seed, verbose, solver_options, improvements, start, callback
        As in `lcpa`.
    solver : str or Pyomo solver
        Any that `solve` takes.

    Returns
    -------
    CutResult
        The certificate. The solution is left in the model's variables.

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> import slimpyomo as sp
    >>> model = pyo.ConcreteModel()
    >>> model.w, model.loss = pyo.Var(within=pyo.Integers, bounds=(-9, 9)), pyo.Var()
    >>> model.objective = pyo.Objective(expr=model.loss)
    >>> def distance(w):
    ...     return (w[0] - 2.3) ** 2, 2 * (w - 2.3)
    >>> sp.cpa(model, loss=model.loss, variables=[model.w], oracle=distance, solver="highs").status, model.w.value
    ('optimal', 2)
    """
    settings = read_settings(time_limit, 1, seed, gap, improvements)
    adapter = find_solver(solver, settings.seed, solver_options)
    call = Call(model, loss, variables, oracle, start, callback)
    return call.solve(run_cpa, adapter, "cpa", settings, time_limit, verbose)
