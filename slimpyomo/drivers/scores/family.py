"""Scores as a family: the best card is checked against the data, and its gap put in terms of loss and size."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.drivers.core.family import Family
from slimpyomo.drivers.core.verify import added_cuts, certificate, require, verify
from slimpyomo.drivers.result import UNSEEN_LOSS, Result
from slimpyomo.drivers.scores.calibration_cost import calibration_cost
from slimpyomo.drivers.scores.loss import Loss
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.standard_form import read_score
from slimpyomo.kernels.tree.propagation import LOW
from slimpyomo.solvers.base import Solver
from slimpyomo.warning_classes import CalibrationWarning


def score_family(kernels: str, loss: type[Loss], run: Callable[[ScoreSearch, Solver, str], None]) -> Family:
    read = partial(read_score, loss)
    return Family(kernels, read, ScoreSearch, run, _certify, "card", "the ranges of the points", verifying=0.7)


def _certify(search: ScoreSearch) -> Result:
    standard_form, best = search.standard_form, search.best
    assert best is not None
    data, card = standard_form.data, standard_form.card(best.candidate)
    lines = pd.DataFrame(data.merged.X, columns=list(data.features), copy=False)
    totals, intercept = replace(card, cuts={}).total(lines) + card._offset, getattr(card, "intercept", 0.0)
    loss = standard_form.formulation.loss_of_card(data, card, totals)
    penalty = standard_form.formulation.penalty(np.array(list(card.points.values()), np.float64), card.scale)
    values = best.values.copy()
    values[standard_form.layout.intercept] = intercept + card._offset if isinstance(card, Scorecard) else 0.0
    stated = values[[standard_form.plain_loss, standard_form.layout.loss]]
    require(
        np.allclose(stated, [loss, loss + penalty], rtol=1e-12, atol=1e-12) or not standard_form.loss_is_true,
        "the loss",
    )
    scores, flagged = (totals + intercept)[standard_form.flagged.row], standard_form.flagged
    is_on, distances = values[standard_form.width :] > 0.5, scores - flagged.threshold
    is_clear = (np.abs(distances) > 1e-9) | bool((totals == np.round(totals)).all())  # of any rounding in the sums
    require(bool(((distances > 0) == is_on)[is_clear].all()), "its predictions")
    # The algebraic loss can overflow, and has just been checked against the data.
    verify(
        search,
        values,
        unchecked=[
            standard_form.linearized.original.component(constraint.name)
            for constraint in standard_form.nonlinear_constraints
        ],
    )

    columns = zip(data.features, data.merged.X.T, strict=True)
    numeric = tuple(name for name, values in columns if name in card.points and not np.isin(values, (0, 1)).all())
    least_loss, least_size = _meaning_of(search, min(search.bound, best.objective), loss)
    notes = standard_form.formulation.remarks(data, totals + intercept, card.scale)
    if isinstance(card, Scorecard):
        total = standard_form.decision.total(card)
        card = replace(card, numeric=numeric, decision_total=total, positive_is_a_guess=data.target.positive_is_a_guess)
        require(card.decision_total is not None or not standard_form.decision.limits, "its decision")
        notes += standard_form.decision.remarks(card)
        if cost := calibration_cost(standard_form, card, totals, values):
            notes.append(cost)
            warnings.warn(cost, CalibrationWarning, stacklevel=4)
    if search.fallback_reason:
        notes.append(
            f"The solver took over from the built-in branch and bound, which is usually far quicker, "
            f"because {search.fallback_reason}."
        )
    shared = certificate(search, loss, notes)
    return Result(
        **shared,
        _open_tie="" if shared["status"] == "optimal" else _open_tie(search, loss - least_loss),
        scorecard=replace(card, numeric=numeric)._counted_by_total(data, totals)._counted_by_column(data),
        penalty=penalty,
        least_loss=least_loss,
        least_size=least_size,
        cuts=added_cuts(search),
    )


def _open_tie(search: ScoreSearch, spare_loss: float) -> str:
    """If the loss is least and nothing but the size has a price, say what a better card would have."""
    layout, priced = search.standard_form.layout, set(np.flatnonzero(search.standard_form.cost).tolist())
    is_plain = priced <= {layout.loss, layout.size} and not search.standard_form.formulation.ridge
    if (
        not is_plain
        or spare_loss > UNSEEN_LOSS
        or not 0 <= search.standard_form.cost[layout.size] <= UNSEEN_LOSS * search.loss_weight
    ):
        return ""
    return "fewer false positives" if search.is_tie_open else "fewer items"


def _meaning_of(search: ScoreSearch, bound: float, loss: float) -> tuple[float, int]:
    """Return the least loss of any card, and the least size of any whose loss is at most this.

    Each is the bound, less the most that all the other terms of the objective can add.
    """
    standard_form, layout = search.standard_form, search.standard_form.layout
    if standard_form.formulation.ridge:  # a card may owe all of its objective to its penalty
        return 0.0, math.ceil(search.root[LOW, layout.size])
    box = np.hstack([search.root, standard_form.box[:, standard_form.width :]])
    most = np.zeros(len(standard_form.cost))
    priced = np.flatnonzero(standard_form.cost)
    most[priced] = (standard_form.cost[priced] * box[:, priced]).max(axis=0)
    most[layout.loss] = 0.0
    spare = bound - standard_form.offset - most.sum()
    weight = standard_form.cost[layout.loss]
    price = standard_form.cost[layout.size]
    least_loss = max(0.0, spare / weight) if weight > 0 and standard_form.loss_is_true else 0.0
    if step := standard_form.formulation.loss_step(standard_form.data):
        least_loss = step * math.ceil(least_loss / step - 1e-7)
    sizes = (spare + most[layout.size] - weight * loss - 1e-12) / price if price > 0 else 0.0
    if search.is_smallest and search.best is not None and set(priced) <= {layout.loss, layout.size} and price >= 0:
        sizes = search.best.values[layout.size]
    return min(float(least_loss), loss), math.ceil(max(search.root[0, layout.size], sizes))
