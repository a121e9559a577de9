"""`solve`: from a model to a verified card and its certificate."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyomo.environ as pyo

from slimpyomo.cards.card import Card
from slimpyomo.data.checks import integer
from slimpyomo.drivers.core.control import Callback, Control
from slimpyomo.drivers.core.family import Family, read_settings
from slimpyomo.drivers.core.hints import Hints
from slimpyomo.drivers.core.search import DEFAULT_GAP
from slimpyomo.drivers.cuts.convex_scores import CONVEX_SCORES
from slimpyomo.drivers.regions.family import REGIONS
from slimpyomo.drivers.regions.result import HeavySet
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.rules.routes import RULE_SETS
from slimpyomo.drivers.scores.logistic.routes import RISK_SCORES
from slimpyomo.drivers.scores.shards import warm_up_workers
from slimpyomo.drivers.scores.zero_one.routes import ZERO_ONE_SCORES
from slimpyomo.errors import InputError, list_some
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.models.parts.convex import ConvexLoss
from slimpyomo.models.parts.formulation import Formulation, ScoreFormulation, formulation_of
from slimpyomo.models.parts.logistic import Logistic
from slimpyomo.models.parts.region import Region
from slimpyomo.models.parts.rule_master import RuleMaster
from slimpyomo.models.parts.zero_one import ZeroOne
from slimpyomo.solvers.base import Solver
from slimpyomo.solvers.registry import find_solver

_FAMILIES = {
    Logistic: RISK_SCORES,
    ZeroOne: ZERO_ONE_SCORES,
    RuleMaster: RULE_SETS,
    Region: REGIONS,
    ConvexLoss: CONVEX_SCORES,
}


def solve(
    model: pyo.ConcreteModel,
    solver: Any = "scip",
    method: str = "auto",
    time_limit: float | None = 60,
    *,
    n_jobs: int | None = None,
    shards: int | None = None,
    seed: int = 0,
    gap: float = DEFAULT_GAP,
    verbose: bool | None = None,
    solver_options: Mapping[str, Any] | None = None,
    start: Card | None = None,
    resume: Result | RuleResult | HeavySet | None = None,
    callback: Callback | None = None,
    improvements: Iterable[str] | None = None,
) -> Result | RuleResult | HeavySet:
    """Find the best card that a model allows, and prove it.

    The solution is left in the model's variables. The model can then be edited and solved again.

    Parameters
    ----------
    model : ConcreteModel
        From a factory in `slimpyomo.models`.
    solver : str or Pyomo solver
        "scip", "gurobi", "highs", a registered name, or any other MIP solver that Pyomo can drive.
    method : {"auto", "lcpa", "cpa", "minlp", "mip", "cg"}
        "auto" runs the built-in branch and bound, and calls the solver for what that cannot settle.
        The others are textbook routes, on the solver alone.
    time_limit : float or None
        In seconds. At the limit, or at Ctrl-C, the best card so far is returned with a true bound.
    n_jobs : int, optional
        Threads for the search: by default all cores, and negative numbers count back from that, as in joblib.
        The proved card does not depend on it.
    shards : int, optional
        Search a score's tree in so many joblib jobs at a time, instead of on threads. Inside
        ``joblib.parallel_config(backend="dask")`` they go to the cluster. The certificate does not depend on it.
    seed : int
    gap : float
        The relative gap within which a card counts as optimal. One of up to 1e-6 always does.
    verbose : bool, optional
        Whether to show progress on standard error. By default, only if that is a terminal.
    solver_options : mapping, optional
        Passed to the solver under its own names.
    start : Scorecard or RuleSet, optional
        A card to begin from. If the model does not allow it, you get a warning, and the search begins without it.
    resume : result, optional
        An earlier result of the same model, whose search goes on. It may come from a pickle.
    callback : function, optional
        Called at each better card or bound, with an object that has `card`, `seconds`, `loss`, `objective`,
        `lower_bound`, `gap`, `searched`, `nodes` and `cuts`. If it returns True, the solve ends as "interrupted".
    improvements : list of str, optional
        For "lcpa" and "cpa", as in `lcpa`.

    Returns
    -------
    Result, RuleResult or HeavySet
        The card and its certificate: for a score, for a rule set, or for one AND of conditions.

    Raises
    ------
    InputError, InfeasibleError, NoSolutionError, SolverUnavailableError, VerificationError

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = riskslim_mip(sp.Dataset(X > X.median(), y > 140), constraints=[MaxSize(2)])
    >>> result = sp.solve(model, solver="highs", time_limit=10)
    >>> result.status, result.scorecard.points
    ('optimal', {'bmi': 1, 's5': 1})
    >>> model.selected["bmi"].fix(0)
    >>> sp.solve(model).scorecard.points
    {'bp': 1, 's5': 1}
    """
    formulation, family = formulation_of(model), family_of(model)
    settings = read_settings(time_limit, n_jobs, seed, gap, improvements)
    if isinstance(start, Hints):
        settings = settings._replace(wanted=start.wanted)
    (control := Control(start, resume, callback)).check()
    adapter = find_solver(solver, settings.seed, solver_options)
    _check_method(method, formulation, adapter)
    if improvements is not None and method not in ("lcpa", "cpa") and family is not CONVEX_SCORES:
        raise InputError(f"improvements are for method='lcpa' or 'cpa', not {method!r}. Name one, or leave them out.")
    if shards is not None:
        if method != "auto" or not isinstance(formulation, ScoreFormulation):
            raise InputError("Only a score's branch and bound, with method='auto', runs in shards. Leave shards out.")
        settings = settings._replace(shards=(shards := integer(shards, "shards", low=1)))
        warm_up(family.kernels, silent=verbose is not None and not verbose)
        warm_up_workers(family.kernels, shards)
    return family.solve(model, adapter, method, settings, time_limit, verbose, control)


def family_of(model: pyo.ConcreteModel) -> Family:
    return next(family for kind, family in _FAMILIES.items() if isinstance(formulation_of(model), kind))


def _check_method(method: str, formulation: Formulation, solver: Solver) -> None:
    allowed = ("auto", *formulation.methods)
    if method != "auto" and formulation.is_scale_free:
        has_strata = getattr(formulation, "trials", None) is not None
        remedy = "" if has_strata else ", or fix the scale, as in scale=1"
        raise InputError(f"method={method!r} cannot search a free scale. Use method='auto'{remedy}.")
    if method not in allowed:
        hint = ""
        if formulation.kind == "risk":
            hint = " 'minlp' is for loss='exact', and 'lcpa' and 'cpa' are for loss='cuts'."
        raise InputError(f"method={method!r} cannot solve this model. Choose from {list_some(allowed)}.{hint}")
    if method == "lcpa" and not solver.lazy_cuts:
        raise InputError(f"method='lcpa' needs lazy cuts, which {solver.name} lacks. Use 'cpa', or solver='scip'.")
    if method == "minlp" and not solver.nonlinear:
        raise InputError(f"method='minlp' needs a MINLP solver, which {solver.name} is not. Use solver='scip'.")
