"""The lattice cutting plane algorithm (Ustun, 2017, Algorithm 5): one branch and bound, with cuts at its incumbents.

The solver selects nodes, solves their LPs, splits and prunes them. `_Nodes` is the rest of the algorithm. Unlike the
thesis, it takes an incumbent's true objective as the upper bound, and has the node solved again after a cut.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyomo.environ as pyo

from slimpyomo.drivers.core.control import Callback
from slimpyomo.drivers.core.family import read_settings
from slimpyomo.drivers.core.search import DEFAULT_GAP
from slimpyomo.drivers.cuts.master import Master
from slimpyomo.drivers.cuts.own_model import Call, CutResult
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.registry import find_solver


class _Nodes:
    """What the solver calls with the LP solution of each node."""

    def __init__(self, master: Master) -> None:
        self.master, self.carries_the_objective = master, master.cuts.carries_the_objective
        self.involved, self.may_rise_freely = master.involved, master.may_rise_freely

    def cuts_at_incumbent(self, values: Floats) -> list[Row]:
        """Step 6: the solution is on the lattice."""
        self.master.offer(values)  # steps 9 to 11: keep it if its true objective is the best
        return self.master.cuts_against(values)  # steps 7 and 8: the tangent there, if the loss is understated

    def cuts_at_fraction(self, values: Floats) -> list[Row]:
        """Step 15: it is not. Only the improvements do anything here before the split."""
        return self.master.restated(self.master.cuts.at_fraction(values))

    def proposal(self) -> Floats | None:
        """Step 12: hand back the best point with its true loss, so that the solver prunes by it."""
        return self.master.new_incumbent()


def run_lcpa(master: Master) -> bool:
    """Search the tree until the gap is closed. Return whether nothing in it can beat the best."""
    outcome = master.solve(_Nodes(master))
    # One tree is enough, unless the solver's tolerances let through a solution that the feasibility check refuses.
    while outcome.finished and not master.search.is_enough(outcome.bound) and master.cut_off(outcome.solutions):
        outcome = master.solve(_Nodes(master))
    return master.is_exhausted(outcome)


def lcpa(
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
    """Minimize the objective of your own Pyomo model, in which `loss` stands for a convex function of `variables`.

    The solution is left in the model's variables. The model is otherwise unchanged.

    Parameters
    ----------
    model : ConcreteModel
        Linear constraints, logic and disjunctions, and one linear objective. No constraint need tie `loss` to
        `variables`.
    loss : Var
        A real variable that the objective pushes down, or that a constraint limits from above.
    variables : list of Var
        Integer or real. Their bounds, or the constraints, must keep each within a finite range.
    oracle : callable
        Takes an array of values for `variables`, integer or not, and returns the loss and a gradient or subgradient.
    solver : str or Pyomo solver
        One with lazy cuts: "scip" or "gurobi". For any other, use `cpa`.
    time_limit, gap, seed, verbose, solver_options
        As in `solve`.
    improvements : list of str, optional
        Any of "polishing", "rounding", "chained_updates" and "initialization". By default all. With none, this is
        Algorithm 5 of Ustun (2017) as printed.
    start : array-like or mapping, optional
        Values for `variables` to begin from. By default those that they hold, if they all hold one.
    callback : function, optional
        As in `solve`. What it is given has the best `values` in place of a card.

    Returns
    -------
    CutResult
        The certificate.

    Raises
    ------
    InputError
        Also if the oracle returns a number that is not finite, or contradicts one of its own tangents.
    InfeasibleError, NoSolutionError, SolverUnavailableError, VerificationError

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> import slimpyomo as sp
    >>> model = pyo.ConcreteModel()
    >>> model.w = pyo.Var([0, 1], within=pyo.Integers, bounds=(-9, 9))
    >>> model.loss = pyo.Var()
    >>> model.budget = pyo.Constraint(expr=model.w[0] + model.w[1] <= 5)
    >>> model.objective = pyo.Objective(expr=model.loss)
    >>> def distance(w):
    ...     return ((w - [2.2, 4.9]) ** 2).sum(), 2 * (w - [2.2, 4.9])
    >>> result = sp.lcpa(model, loss=model.loss, variables=list(model.w.values()), oracle=distance)
    >>> result.status, [w.value for w in model.w.values()]
    ('optimal', [1, 4])
    """
    settings = read_settings(time_limit, 1, seed, gap, improvements)
    adapter = find_solver(solver, settings.seed, solver_options)
    if not adapter.lazy_cuts:
        raise InputError(f"lcpa needs lazy cuts, which {adapter.name} lacks. Call cpa instead, or use solver='scip'.")
    call = Call(model, loss, variables, oracle, start, callback)
    return call.solve(run_lcpa, adapter, "lcpa", settings, time_limit, verbose)
