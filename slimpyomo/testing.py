"""Checking a block against a plain statement of what it should allow."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.gdp import Disjunction

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.drivers.core.feasibility import FeasibilityCheck
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.scores.standard_form import ScoreStandardForm
from slimpyomo.drivers.solve import family_of, solve
from slimpyomo.errors import InputError
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models import riskslim_mip
from slimpyomo.models.parts.blocks import BlockRule, attach
from slimpyomo.warning_classes import CalibrationWarning

__all__ = ["check_block"]

_MOST_CARDS, _MOST_CONSTRAINTS_TO_BLAME, _SIMULATED_ROWS = 100_000, 100, 40
_SMALL_RISK_SCORES = partial(riskslim_mip, points=(-2, 2), intercept=(-2, 2))


class Checked(NamedTuple):
    """The number of cards that were tried, and of those that the block and the statement both allow."""

    tried: int
    allowed: int


def check_block(
    block: BlockRule,
    allows: Callable[[Scorecard], Any],
    data: Dataset | Iterable[str],
    *,
    cost: Callable[[Scorecard], float] | None = None,
    factory: Callable[[Dataset], pyo.ConcreteModel] = _SMALL_RISK_SCORES,
) -> Checked:
    """Try every card of a small model, and fail unless the block accepts just those that `allows` does.

    Then solve the model, and fail unless the result is the best of those cards.

    Parameters
    ----------
    block : block rule
    allows : callable
        Takes a `Scorecard` and says whether the block should accept it.
    data : Dataset or list of str
        A few features. Given only their names, 40 rows of 0/1 values are simulated.
    cost : callable, optional
        Takes an allowed card and returns what the block should add to its objective. By default, nothing.
    factory : callable
        Builds a score's model from the data. By default, a risk score with points and intercept from -2 to 2.

    Returns
    -------
    tried, allowed : int
        The number of cards that were tried, and of those that the block and `allows` both accept.

    Raises
    ------
    AssertionError
        With the smallest card on which the two disagree, and the constraint that refuses it.
    InputError
        If there are too many cards, or if they cannot tell the block from no block.

    Examples
    --------
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.testing import check_block
    >>> check_block(MaxSize(1), lambda card: len(card.points) <= 1, ["fever", "cough"])
    Checked(tried=125, allowed=45)
    """
    __tracebackhide__ = True
    data = data if isinstance(data, Dataset) else _simulated(data)
    model = factory(data)
    if model.component("points") is None:
        raise InputError("check_block tries cards with points. Give it the factory of a score, such as slim_ip.")
    warm_up("tree", silent=False)
    before = set(model.component_map(pyo.Block))
    bare, feasibility = _feasibility_check_of(factory(data)), _feasibility_check_of(attach(model, [block]))
    added = [part for name, part in model.component_map(pyo.Block).items() if name not in before]

    standard_form = cast(ScoreStandardForm, bare.standard_form)
    objectives, faults, tried, priced = [], [], 0, False
    for points in _all_cards(standard_form):
        if (plain := bare.complete(points)) is None:
            continue
        card, found, tried = _card(standard_form, points), feasibility.complete(points), tried + 1
        if (is_allowed := _verdict(allows, card)) != (found is not None):
            faults.append(
                (points, "refuses a card that it should allow" if is_allowed else "allows a card that it should refuse")
            )
        elif found is not None:
            price, charged = 0.0 if cost is None else float(cost(card)), found.objective - plain.objective
            objectives.append(plain.objective + price)
            priced |= price != 0
            if not math.isclose(price, charged, rel_tol=1e-6, abs_tol=1e-7):
                faults.append((points, f"charges {charged:.6g} for a card that should cost {price:.6g}"))
    if faults:
        points, fault = faults[0]
        card = _card(standard_form, points)
        raise AssertionError(
            f"The block {fault}:\n  points {dict(card.points)}, intercept {getattr(card, 'intercept', 'free')}\n"
            + (_blame(model, added, points) if feasibility.complete(points) is None else "")
            + f"It is wrong on {len(faults):,} of {tried:,} cards, of which this is the smallest."
        )
    if not objectives or (len(objectives) == tried and not priced):
        raise InputError(
            f"The block and the statement both allow {'all' if objectives else 'none'} of the {tried:,} cards, which "
            "shows nothing. Choose data, ranges or settings for which some cards pass and some fail."
        )
    with warnings.catch_warnings(action="ignore", category=CalibrationWarning):  # nobody will use this card
        result = cast(Result, solve(model, time_limit=None, n_jobs=1, verbose=False))
    if not math.isclose(result.objective, min(objectives), rel_tol=2e-6, abs_tol=1e-7):
        raise AssertionError(
            f"The block treats each card rightly, but solving gives {result.scorecard!r} with the objective "
            f"{result.objective:.9g}, where the best is {min(objectives):.9g}. Does a lazy cut remove other cards?"
        )
    return Checked(tried, len(objectives))


def _card(standard_form: ScoreStandardForm, points: Floats) -> Scorecard:
    return cast(Scorecard, standard_form.card(points))


def _feasibility_check_of(model: pyo.ConcreteModel) -> FeasibilityCheck:
    return FeasibilityCheck(family_of(model).read(Linearized(model)))


def _simulated(names: Any) -> Dataset:
    if isinstance(names, str | pd.DataFrame) or not isinstance(names, Iterable):
        raise InputError(f"data must be a Dataset or a list of feature names, not a {type(names).__name__}.")
    names, random = list(names), np.random.default_rng(0)
    X = random.integers(0, 2, (_SIMULATED_ROWS, len(names)))
    scores = X @ random.normal(0, 2, len(names)) + random.logistic(size=len(X))
    return Dataset(pd.DataFrame(X, columns=names), scores > np.median(scores))


def _all_cards(standard_form: ScoreStandardForm) -> Floats:
    """Return the points and intercept of every card in the model's ranges, the smallest first."""
    ranges = [range(int(low), int(high) + 1) for low, high in standard_form.box[:, standard_form.card_columns].T]
    if math.prod(map(len, ranges)) > _MOST_CARDS:
        raise InputError(
            f"This model has more than {_MOST_CARDS:,} cards, too many to try. Use three or four features, "
            "or a factory with narrow ranges, such as partial(slim_ip, points=(-1, 1), intercept=(-2, 2))."
        )
    cards = np.array(list(itertools.product(*ranges)), dtype=float)
    return cards[np.lexsort((-cards.sum(axis=1), np.abs(cards).sum(axis=1), np.count_nonzero(cards[:, :-1], axis=1)))]


def _verdict(allows: Callable[[Scorecard], Any], card: Scorecard) -> bool:
    try:
        verdict = allows(card)
    except KeyError as error:
        error.add_note(f"The card was {card!r}. It lists only non-zero points, so use card.points.get(name, 0).")
        raise
    if not isinstance(verdict, bool | np.bool_):
        raise InputError(f"allows must return True or False, but returned {verdict!r} for {card!r}.")
    return bool(verdict)


def _blame(model: pyo.ConcreteModel, blocks: list[Any], points: Floats) -> str:
    """Name the first of the block's constraints that lets the card in when it is switched off."""
    kinds = (pyo.Constraint, pyo.LogicalConstraint, Disjunction)
    constraints = [constraint for block in blocks for constraint in block.component_data_objects(kinds, active=True)]
    for constraint in (
        constraint
        for constraint in constraints[:_MOST_CONSTRAINTS_TO_BLAME]
        if constraint not in model.formulation.core
    ):
        constraint.deactivate()
        accepted = _feasibility_check_of(model).complete(points)
        constraint.activate()
        if accepted is not None:
            return f"It is refused by {constraint.name}" + (
                f":\n  {str(constraint.expr)[:300]}\n" if hasattr(constraint, "expr") else ".\n"
            )
    return "No single constraint refuses it: look for several constraints, a bound, a fixed variable or a lazy rule.\n"
