"""Scores under a modeler's own loss, as a family: the oracle's search, with a card for each candidate."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from slimpyomo.cards.bands import count_totals
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.total_card import TotalCard
from slimpyomo.drivers.core.family import Family
from slimpyomo.drivers.core.search import Search
from slimpyomo.drivers.core.standard_form import places_of
from slimpyomo.drivers.core.verify import added_cuts, certificate, require, verify
from slimpyomo.drivers.cuts.by_oracle import OracleStandardForm, checked_best, search_by_cuts
from slimpyomo.drivers.cuts.cpa import run_cpa
from slimpyomo.drivers.cuts.lcpa import run_lcpa
from slimpyomo.drivers.cuts.oracle import Oracle
from slimpyomo.drivers.result import Result
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.linear.linearize import Linearized
from slimpyomo.solvers.base import Solver


@dataclass(eq=False)
class _ConvexStandardForm(OracleStandardForm):
    """A candidate is a vector of the points and the intercept."""

    def card(self, candidate: Floats) -> TotalCard:
        data, used = self.linearized.model.data, np.flatnonzero(candidate[:-1])
        return TotalCard(
            {data.features[j]: int(candidate[j]) for j in used},
            int(candidate[-1]),
            scale=self.linearized.formulation.scale,
            columns=data.features,
            numeric=tuple(data.features[j] for j in used if not np.isin(data.merged.X[:, j], (0, 1)).all()),
        )

    def candidate_of(self, card: Any) -> Floats:
        places = places_of(card, PointsCard, self.linearized.model.data.features)
        candidate = np.zeros(self.oracle.count)
        candidate[[places[name] for name in card.points]] = list(card.points.values())
        candidate[-1] = np.clip(np.round(getattr(card, "intercept", 0)), *self.box[:, len(candidate) - 1]) + 0.0
        return candidate

    @contextmanager
    def shown(self, candidate: Floats) -> Iterator[TotalCard]:
        yield self.card(candidate)


def _read(linearized: Linearized) -> _ConvexStandardForm:
    model, formulation = linearized.model, linearized.formulation
    if not formulation.is_as_built(tie := model.component("loss_is_convex")):
        raise InputError("loss_is_convex was changed or switched off, so nothing says what the loss is. Restore it.")
    oracle = Oracle(partial(formulation.touch, model.data), len(model.points) + 1)
    first = [*model.points.values(), model.intercept, model.loss]
    return _ConvexStandardForm.read(linearized, first, implied=[tie], oracle=oracle)


def _run(search: Search, solver: Solver, method: str) -> None:
    method = method if method != "auto" else "lcpa" if solver.lazy_cuts else "cpa"
    search_by_cuts(run_lcpa if method == "lcpa" else run_cpa, search, solver, method)


def _certify(search: Search) -> Result:
    best, linearized = checked_best(search), search.standard_form.linearized
    card, data = search.standard_form.card(best.candidate), linearized.model.data
    loss = float(linearized.formulation.function(card.scale * (card.total(data.X) + card.intercept))[0])
    require(math.isclose(loss, best.loss, rel_tol=1e-6, abs_tol=1e-9), "the loss")
    verify(search, best.values, unchecked=[linearized.original.loss_is_convex])
    notes = ["The bound holds if the loss is convex."]
    low, high = linearized.formulation.built_bounds[linearized.model.intercept]
    if low < high and card.intercept in (low, high):
        notes.append(f"The intercept is at an end of its range, {low} to {high}. A wider one may allow a better card.")
    card = replace(card, bands=count_totals(data, card.total(data.merged.X), ()))
    shared = certificate(search, best.loss, notes)
    return Result(**shared, scorecard=card, least_loss=_least_loss(search), least_size=0, cuts=added_cuts(search))


def _least_loss(search: Search) -> float:
    """Return the bound, less the most that all the other terms of the objective can add."""
    form, loss = search.standard_form, search.standard_form.oracle.count
    others = np.setdiff1d(np.flatnonzero(form.cost), loss)
    spare = (
        min(search.bound, search.objective) - form.offset - (form.cost[others] * form.box[:, others]).max(axis=0).sum()
    )
    return float(spare / form.cost[loss]) if form.cost[loss] > 0 else -math.inf


CONVEX_SCORES = Family("tree", _read, Search, _run, _certify, "card", "the ranges of the points", can_resume=False)
