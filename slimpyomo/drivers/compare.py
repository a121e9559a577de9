"""Questions about one model's other cards: what else is nearly as good, and what each block costs."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import pandas as pd
import pyomo.environ as pyo

from slimpyomo.cards.card import Card
from slimpyomo.data.checks import integer, number
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.hints import Hints
from slimpyomo.drivers.core.solution_pool import Wanted
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.solve import solve
from slimpyomo.drivers.unproved import UnprovedWarning
from slimpyomo.errors import InfeasibleError, InputError, NoSolutionError
from slimpyomo.models.parts.formulation import formulation_of
from slimpyomo.models.parts.variables import keeping_variables


def alternatives(
    model: pyo.ConcreteModel, n: int | None = None, *, within: float | None = None, by: str = "features", **options: Any
) -> list[Result | RuleResult]:
    """Return the best card on each of the best feature sets, in order.

    A result is "optimal" if it is proved best among the cards whose set is none of those before it. At the time
    limit you get the best cards found so far, with a warning. The list is shorter if the model allows no more sets.

    Parameters
    ----------
    model : ConcreteModel
        It is left as `solve` leaves it, with the best card in its variables.
    n : int, optional
        The most results: 5 by default, and no limit if `within` is given.
    within : float, optional
        Keep only the sets whose objective is at most this much above the best.
    by : {"features", "sources"}
        What has to differ. For a questionnaire, "sources" means the questions.
    **options
        As in `solve`. The time limit is for the whole list.

    Returns
    -------
    list of Result or RuleResult
        The best comes first.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = riskslim_mip(sp.Dataset(X > X.median(), y > 140), constraints=[MaxSize(2)])
    >>> for result in sp.alternatives(model, 3):
    ...     print(round(result.loss, 3), result.scorecard.points)
    0.561 {'bmi': 1, 's5': 1}
    0.583 {'bp': 1, 's5': 1}
    0.585 {'s5': 2}
    """
    most = (5 if within is None else math.inf) if n is None else integer(n, "n", low=1)
    tolerance = math.inf if within is None else number(within, "within", low=0)
    if by not in ("features", "sources"):
        raise InputError(f"by must be 'features' or 'sources', not {by!r}.")
    given, clock = options.get("start"), Clock(options.get("time_limit", 60))
    if not isinstance(given, Card | None):
        raise InputError(f"start must be a card, such as result.scorecard, not {type(given).__name__}.")
    hints = Hints([] if given is None else [given], wanted=Wanted(most, tolerance, by))
    found: Any = _solve_card(model, options | {"start": hints})
    is_from_a_pool = isinstance(found, tuple)
    results, is_whole = found if is_from_a_pool else _one_at_a_time(model, found, hints.wanted, clock, options)
    if (proved := sum(result.status == "optimal" for result in results)) < len(results) or not is_whole:
        warnings.warn(
            f"The search ended without a proof that these are the best cards: {proved} of {len(results)} are proved. "
            "Raise time_limit, or shrink the model.",
            UnprovedWarning,
            stacklevel=2,
        )
    return results


def _one_at_a_time(
    model: pyo.ConcreteModel, first: Any, wanted: Wanted, clock: Clock, options: dict[str, Any]
) -> tuple[list[Any], bool]:
    """Where no tree of ours does the search, forbid each set in turn. Also return whether no card is missing."""
    results, limit = [first], first.objective + wanted.within + 1e-12
    binaries = model.selected if wanted.by == "features" else model.asked
    with keeping_variables(model), _temporary_constraints(model, "other_than_earlier") as earlier:
        while len(results) < wanted.most:
            if results[-1].status != "optimal" or clock.expired:
                return results, False
            earlier.add(sum(1 - binary if binary.value else binary for binary in binaries.values()) >= 1)
            try:
                result = _solve_card(model, options | {"start": None, "resume": None, "time_limit": clock.remaining})
            except (InfeasibleError, NoSolutionError) as error:
                return results, isinstance(error, InfeasibleError)
            if result.objective > limit:
                return results, result.status == "optimal" or result.lower_bound > limit
            results.append(result)
    return results, True


def block_costs(model: pyo.ConcreteModel, **options: Any) -> pd.DataFrame:
    """Solve the model, then once without each of its blocks, and report how much loss each one costs.

    Blocks that overlap can each cost nothing.

    Parameters
    ----------
    model : ConcreteModel
        From a factory, or from an estimator's `build_model`.
    **options
        As in `solve`. The time limit is for each solve.

    Returns
    -------
    DataFrame
        By block, dearest first: `cost` (the loss with all blocks, less `loss_without`), whether both solves
        were `proved`, and the `card` without it.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Forbid, MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = riskslim_mip(sp.Dataset(X > X.median(), y > 140), constraints=[MaxSize(2), Forbid("s5")])
    >>> sp.block_costs(model)["cost"].round(3).to_dict()
    {'forbid': 0.029, 'max_size': 0.028}
    """
    full, rows = _solve_card(model, options), {}
    priced = [
        name
        for name, component in model.component_map(pyo.Block, active=True).items()
        if any(hasattr(block, "cost") for part in component.values() for block in part.block_data_objects(active=True))
    ]
    with keeping_variables(model):
        for name in dict.fromkeys([*full.blocks, *priced]):
            with _switched_off(model.component(name)):
                without = _solve_card(model, options | {"start": Hints([_card_of(full)]), "resume": None})
            proved = full.status == without.status == "optimal"
            rows[name] = full.loss - without.loss, without.loss, proved, _card_of(without)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["cost", "loss_without", "proved", "card"])
    return table.rename_axis("block").sort_values("cost", ascending=False, kind="stable")


def _solve_card(model: pyo.ConcreteModel, options: dict[str, Any]) -> Result | RuleResult:
    if formulation_of(model).kind == "region":
        raise InputError("This compares scores or rule sets, and the model is of one conjunction. Use solve.")
    return cast(Result | RuleResult, solve(model, **options))


def _card_of(result: Result | RuleResult) -> Card:
    return result.rule_set if isinstance(result, RuleResult) else result.scorecard


@contextmanager
def _temporary_constraints(model: pyo.ConcreteModel, name: str) -> Iterator[Any]:
    model.add_component(name, constraints := pyo.ConstraintList())
    try:
        yield constraints
    finally:
        model.del_component(constraints)


@contextmanager
def _switched_off(component: Any) -> Iterator[None]:
    """Deactivate a component, and afterwards reactivate just those of its members that were active."""
    members = [member for member in component.values() if member.active]
    for member in members:
        member.deactivate()
    try:
        yield
    finally:
        for member in members:
            member.activate()
