"""Near-equal cards side by side: a grid of columns by cards, in which a reader can strike out a column."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from slimpyomo.cards.card import Card
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.score_forms import points_table
from slimpyomo.data.checks import integer
from slimpyomo.drivers.compare import alternatives
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.solve import solve
from slimpyomo.drivers.unproved import UnprovedWarning
from slimpyomo.errors import InfeasibleError, InputError, NoSolutionError
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.recipe import NARROW_GAP
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.report.provenance import certified
from slimpyomo.evaluation.sample import Sample

_SHARE_OF_A_FULL_SIZE_FIT = 0.5  # of its time limit. Good cards come early, and their proof is out of reach.


def find_runners_up(estimator: Any, rows: tuple[Any, Any, Any], count: int, seconds: float | None) -> list[Any]:
    """Return the best cards on their own sets of columns, and then the best without each column that all those have."""
    options = {name: getattr(estimator, name) for name in ("solver", "method", "n_jobs")}
    options["verbose"] = False
    if getattr(estimator, "_is_full_size", False):
        most = _SHARE_OF_A_FULL_SIZE_FIT * (estimator.time_limit or 60)
        options["gap"], seconds = NARROW_GAP, min(seconds or most, most)
    model, clock = estimator.build_model(*rows), Clock(seconds)
    with warnings.catch_warnings(action="ignore", category=UnprovedWarning):  # the grid gives each card's gap
        found: list[Any] = alternatives(
            model, count + 1, by="sources", start=estimator._card, time_limit=clock.remaining / 2, **options
        )
    needed = [name for name in estimator._card.inputs if all(name in card_of(one).inputs for one in found)]
    for k, name in enumerate(needed):
        model.asked[name].fix(0)
        with suppress(InfeasibleError, NoSolutionError):
            found.append(solve(model, time_limit=clock.remaining / (len(needed) - k), **options))
        model.asked[name].unfix()
    return sorted(found, key=lambda one: one.objective)


def describe_near_equal(model: Any, given: Any, sample: Sample | None) -> dict[str, Any] | None:
    results = given if isinstance(given, Sequence) else _runners_up(model, integer(given, "runners_up", 0), sample)
    if not results:
        return None
    best = certified(model)
    if best is None or not all(isinstance(one, Result | RuleResult) for one in results):
        raise InputError("runners_up needs the model's own result, and the list that alternatives returns for it.")
    if max(best.gap, results[0].gap) <= 1e-6 < abs(results[0].objective - best.objective):
        raise InputError("runners_up begins with another card than the report's. Use the same model and rows.")
    ours = card_of(model)
    by_lines = {frozenset(card_of(one).features): one for one in reversed(results)}
    others = [one for lines, one in by_lines.items() if lines != set(ours.features)]
    others.sort(key=lambda one: one.objective)
    cards = [ours, *map(card_of, others)]
    columns = list(dict.fromkeys(column for card in cards for column in card.inputs))
    return {
        "columns": {column: [_mark(card, column) for card in cards] for column in columns},
        "cards": [
            {
                "title": f"Card {k}" if k > 1 else "This card",
                "cost": f"{one.objective / best.objective - 1:+z.2%}" if best.objective else f"{one.objective:+z.3g}",
                "objective": one.objective,
                "gap": "yes" if one.gap <= 1e-6 else f"to {one.gap:.2%}",
                "places": [columns.index(column) for column in card.inputs],
                "parts": points_table(card, "")[:1]
                if isinstance(card, PointsCard) and card.points
                else card.sections()[1:],
            }
            for k, (one, card) in enumerate(zip([best, *others], cards, strict=True), 1)
        ],
    }


def _runners_up(model: Any, count: int, sample: Sample | None) -> list[Any]:
    if not count:
        return []
    estimator, X = unwrap(model, sample and sample.X)
    if sample is None or not isinstance(estimator, CardEstimator):
        raise InputError("Finding runners-up takes an estimator, X and y. Otherwise pass the list from alternatives.")
    return find_runners_up(estimator, (X, sample.target, sample.weight), count, estimator.time_limit)


def _mark(card: Card, name: str) -> str:
    """Return the points at stake in a column."""
    if (column := card._columns.get(name)) is None:
        return ""
    if not column.points:
        return "yes"
    points = [one.points for one in column.bins]
    return f"{abs(column.per_unit)} a unit" if column.is_number else str(max(points) - min(points))
