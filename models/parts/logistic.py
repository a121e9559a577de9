"""The logistic loss of a card, at a fixed scale or at the best one."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.var import ScalarVar
from scipy.special import expit

from slimpyomo.data.checks import number, positive_number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.domains import Domain, Values, read_domain, total_ranges
from slimpyomo.models.parts.formulation import ScoreFormulation
from slimpyomo.models.parts.points import score_of

Scale = float | Literal["free"]

# Whole-number totals that separate the classes leave a loss below exp(-50) at this scale.
MOST_SCALE = 100.0
_MOST_STEPS = 200


class Logistic(ScoreFormulation):
    """The logistic loss at a fixed scale."""

    kind = "risk"
    domains: list[Domain]  # of the points
    intercepts: Domain | None = None

    def __init__(self, scale: float, exact: bool, default_intercept: bool) -> None:
        super().__init__(default_intercept)
        self.scale = self.least_scale = self.most_scale = scale
        self.methods = ("minlp",) if exact else ("lcpa", "cpa")
        self.unstated = "" if exact else "No row ties its loss to the points. Build it with loss='exact'"

    def intercept_variable(self) -> Any:
        return (
            FittedIntercept() if self.intercepts is None else pyo.Var(within=pyo.Integers, bounds=self.intercepts.ends)
        )

    def add_ridge(self, model: pyo.ConcreteModel) -> Any:
        """Return what the objective holds: `loss`, or with a ridge, a new variable `penalized_loss`."""
        if not self.ridge:
            return model.loss
        model.penalized_loss = pyo.Var(within=pyo.NonNegativeReals)
        model.penalty_is_not_negative = pyo.Constraint(expr=model.penalized_loss >= model.loss)
        if self.methods == ("minlp",):
            squares = pyo.quicksum((self.scale * points) ** 2 for points in model.points.values())
            model.penalty_is_ridge = pyo.Constraint(expr=model.penalized_loss >= model.loss + self.ridge / 2 * squares)
        return model.penalized_loss

    def loss_expression(self, model: pyo.ConcreteModel) -> Any:
        """Return the mean loss in the model's points and intercept."""
        rows, whole = model.data.merged, float(model.data.sample_weight.sum())
        return pyo.quicksum(
            weight / whole * pyo.log(1 + pyo.exp(sign * self.scale * score_of(model, row)))
            for sign, weights in ((-1, rows.positive), (1, rows.negative))
            for row, weight in zip(rows.X, weights.tolist(), strict=True)
            if weight
        )

    def loss(self, data: Dataset, scores: Floats, scale: float) -> float:
        return _mean_loss(data.merged.positive, data.merged.negative, scale * scores, scale * scores)

    def loss_bounds(self, data: Dataset, least_scores: Floats, greatest_scores: Floats) -> tuple[float, float]:
        rows, least, greatest = data.merged, self.scale * least_scores, self.scale * greatest_scores
        best = _mean_loss(rows.positive, rows.negative, greatest, least)
        worst = _mean_loss(rows.positive, rows.negative, least, greatest)
        return best * (1 - 1e-9), worst * (1 + 1e-9) + 1e-9


class FreeLogistic(Logistic):
    """The logistic loss at the real scale and intercept that suit a card's points best.

    The scale has a cap, for on separable rows the loss would fall for ever. Features of a small range raise the cap.
    """

    is_scale_free = True

    def __init__(self, data: Dataset) -> None:
        super().__init__(1.0, exact=False, default_intercept=False)
        ranges = np.ptp(data.merged.X, axis=0)
        self.least_scale = 1e-12 / float(ranges.max(initial=1.0))
        self.most_scale = MOST_SCALE / float(ranges[ranges > 0].min(initial=1.0))
        self.methods = ()

    def link(self, data: Dataset, scores: Floats, points: Floats) -> tuple[float, float]:
        totals, place = np.unique(scores, return_inverse=True)
        positive, negative = (np.bincount(place, weights).astype(np.float64) for weights in data.merged[1:3])
        kept = positive + negative > 0
        scales, stiffness = (self.least_scale, self.most_scale), 2 * self.penalty(points, 1.0)
        return _best_link(totals[kept], positive[kept], negative[kept], *scales, stiffness)

    def remarks(self, data: Dataset, scores: Floats, scale: float) -> list[str]:
        covered = f"The certificate covers every real intercept, and every scale up to {self.most_scale:.6g}."
        if scale == self.most_scale:
            covered += " This card is at that cap, as its totals all but separate the classes: its risks are too sure."
        if scale <= 1e3 * self.least_scale:
            covered += " This card's totals do not rise with the risk, so its scale is all but 0. Relax its blocks."
        return [covered]


class FittedIntercept(ScalarVar):
    """The intercept under a free scale. It only receives the answer, so it is hidden while lazy rules judge a card."""

    _is_hidden = False

    @contextmanager
    def hidden(self) -> Iterator[None]:
        self._is_hidden = True
        try:
            yield
        finally:
            self._is_hidden = False

    @property
    def value(self) -> float | None:
        if self._is_hidden:
            raise free_scale_error("A LazyConstraint that reads model.intercept")
        return self._value

    @value.setter
    def value(self, value: float | None) -> None:
        self.set_value(value)

    def __call__(self, exception: Any = None) -> float | None:
        return self.value


def read_logistic(
    data: Dataset, domains: Mapping[str, Domain], intercept: Values | None, scale: Scale, loss: str, ridge: float
) -> Logistic:
    """Return the loss that a factory's arguments ask for."""
    if loss not in ("cuts", "exact"):
        raise InputError(f"loss must be 'cuts' or 'exact', not {loss!r}.")
    logistic: Logistic
    if isinstance(scale, str):
        if scale != "free":
            raise InputError(f"scale must be a positive number or 'free', not {scale!r}.")
        if intercept is not None or loss == "exact":
            raise free_scale_error("A range for the intercept" if intercept is not None else "loss='exact'")
        logistic = FreeLogistic(data)
    else:
        logistic = Logistic(positive_number(scale, "scale"), loss == "exact", intercept is None)
        if intercept is None:
            totals = total_ranges(data.merged.X, list(domains.values()))
            logistic.intercepts = unbinding_intercept(data, totals, logistic.scale)
        else:
            logistic.intercepts = read_domain(intercept, "intercept")
    logistic.ridge = number(ridge, "ridge", low=0) / float(data.sample_weight.sum())
    logistic.domains = [domains[j] for j in data.features]
    return logistic


def unbinding_intercept(data: Dataset, totals: Floats, scale: float) -> Domain:
    """Past this range every row's risk is on one side of the prevalence, so a step back lowers the loss."""
    log_odds = math.log(data.merged.positive.sum() / data.merged.negative.sum())
    margin = math.ceil(abs(log_odds) / scale) + 1
    return Domain(math.floor(-totals.max()) - margin, math.ceil(-totals.min()) + margin)


class FreeScaleError(InputError):
    """Something in the model needs a fixed scale."""


def free_scale_error(what: str) -> InputError:
    return FreeScaleError(
        f"{what} needs a fixed scale: under scale='free' the intercept and the risks are fitted after the points. "
        "Fix the scale, as in scale=1, or at the scale of the card that is best without it."
    )


def _mean_loss(positive: Floats, negative: Floats, of_positives: Floats, of_negatives: Floats) -> float:
    loss = positive @ np.logaddexp(0, -of_positives) + negative @ np.logaddexp(0, of_negatives)
    return float(loss / (positive.sum() + negative.sum()))


def _best_link(
    totals: Floats, positive: Floats, negative: Floats, least: float, most: float, stiffness: float
) -> tuple[float, float]:
    """Return the scale and the intercept of least loss + stiffness * scale^2 / 2, by damped Newton steps."""
    height = math.log(positive.sum() / negative.sum())
    if len(totals) == 1:
        return (scale := least if stiffness else 1.0), height / scale - float(totals[0])

    def loss_of(scale: float, height: float) -> float:
        log_odds = height + scale * (totals - centre)
        return _mean_loss(positive, negative, log_odds, log_odds) + stiffness * scale**2 / 2

    scale, centre, spring = least, float(totals.mean()), stiffness * (positive.sum() + negative.sum())
    loss = loss_of(scale, height)
    for _ in range(_MOST_STEPS):
        log_odds = height + scale * (totals - centre)
        risk, safety = expit(log_odds), expit(-log_odds)
        slope, curvature = negative * risk - positive * safety, (positive + negative) * risk * safety + 1e-200
        shift = float(curvature @ (totals - centre) / curvature.sum())  # which uncouples the two steps
        centre, height = centre + shift, height + scale * shift
        growth = -(slope @ (totals - centre) + spring * scale) / (curvature @ (totals - centre) ** 2 + spring)
        growth, rise = min(max(growth, least - scale), most - scale), -slope.sum() / curvature.sum()
        while not (reached := loss_of(scale + growth, height + rise)) <= loss + 1e-16 and abs(rise) + abs(growth) > 0:
            growth, rise = (growth / 4, rise / 4) if abs(rise) + abs(growth) / scale > 1e-13 else (0.0, 0.0)
        scale, height, loss, gain = min(max(scale + growth, least), most), height + rise, reached, loss - reached
        if gain < 1e-16:
            break
    scale = most if loss_of(most, height) <= loss + 1e-15 else scale
    return float(scale), float(height / scale - centre)
