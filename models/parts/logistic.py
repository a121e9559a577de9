"""The logistic loss of a card, at a fixed scale or at the best one."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.var import ScalarVar

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.trials import Trials
from slimpyomo.models.parts.domains import Domain
from slimpyomo.models.parts.driver_only import DriverFunction
from slimpyomo.models.parts.formulation import ScoreFormulation, formulation_of
from slimpyomo.models.parts.link import best_link, mean_loss
from slimpyomo.models.parts.points import score_of

Scale = float | Literal["free"]

# Integer totals that separate the classes leave a loss below exp(-50) at this scale.
MOST_SCALE = 100.0


class Logistic(ScoreFormulation):
    """The logistic loss at a fixed scale."""

    kind = "risk"
    gives_risks = gives_one_risk = True
    domains: list[Domain]  # of the points
    intercepts: Domain | None = None
    trials: Trials | None = None  # of the strata that have both classes, if there are strata

    def __init__(self, scale: float, exact: bool, default_intercept: bool) -> None:
        super().__init__(default_intercept)
        self.scale = self.least_scale = self.most_scale = scale
        self.is_exact = exact
        self.methods = ("minlp",) if exact else ("lcpa", "cpa")

    def on(self, data: Dataset, domains: Mapping[str, Domain], ridge: float) -> Self:
        """Take the points' domains, and the ridge as a factory is given it."""
        self.ridge = number(ridge, "ridge", low=0) / float(data.sample_weight.sum())
        self.loss_constraints = ("loss_is_logistic", "penalty_is_ridge") if self.ridge else ("loss_is_logistic",)
        self.domains = [domains[j] for j in data.features]
        return self

    def intercept_variable(self) -> Any:
        if self.intercepts is None:
            return FittedIntercept(doc="The real intercept, which is fitted after the points.")
        return pyo.Var(
            within=pyo.Integers, bounds=self.intercepts.ends, doc="What is added to a row's total to give its score."
        )

    def loss_expression(self, model: pyo.ConcreteModel) -> Any:
        """Return the mean loss in the model's variables: in algebra, or else as a function for cutting planes."""
        if not self.is_exact:
            model.logistic_loss = DriverFunction(_loss_at, doc="The weighted mean logistic loss on the data.")
            return model.logistic_loss(*self._arguments(model))
        rows, total_weight = model.data.merged, float(model.data.sample_weight.sum())
        return pyo.quicksum(
            weight / total_weight * pyo.log(1 + pyo.exp(sign * self.scale * score_of(model, row)))
            for sign, weights in ((-1, rows.positive), (1, rows.negative))
            for row, weight in zip(rows.X, weights.tolist(), strict=True)
            if weight
        )

    def add_ridge(self, model: pyo.ConcreteModel) -> Any:
        """Return what the objective holds: `loss`, or with a ridge, a new variable `penalized_loss`."""
        if not self.ridge:
            return model.loss
        model.penalized_loss = pyo.Var(within=pyo.NonNegativeReals, doc="The loss plus the ridge penalty.")
        model.penalty_is_not_negative = pyo.Constraint(
            expr=model.penalized_loss >= model.loss, doc="The penalized loss is at least the loss."
        )
        if self.is_exact:
            penalty = self.ridge / 2 * pyo.quicksum((self.scale * points) ** 2 for points in model.points.values())
        else:
            model.ridge_penalty = DriverFunction(_penalty_at, doc="The ridge times half the squared log-odds.")
            penalty = model.ridge_penalty(*self._arguments(model))
        model.penalty_is_ridge = pyo.Constraint(
            expr=model.penalized_loss >= model.loss + penalty,
            doc="The penalized loss is at least the loss plus the ridge penalty.",
        )
        return model.penalized_loss

    def _arguments(self, model: pyo.ConcreteModel) -> list[Any]:
        """A free intercept follows from the points."""
        return [*model.points.values(), 0.0 if self.is_scale_free else model.intercept]

    def loss(self, data: Dataset, scores: Floats, scale: float) -> float:
        return mean_loss(data.merged.positive, data.merged.negative, scale * scores, scale * scores)

    def loss_bounds(self, data: Dataset, least_scores: Floats, greatest_scores: Floats) -> tuple[float, float]:
        rows, least, greatest = data.merged, self.scale * least_scores, self.scale * greatest_scores
        best = mean_loss(rows.positive, rows.negative, greatest, least)
        worst = mean_loss(rows.positive, rows.negative, least, greatest)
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
        self.methods, self.chooses_its_decision = (), self.gives_one_risk

    def link(self, data: Dataset, scores: Floats, points: Floats) -> tuple[float, float]:
        ridge_weight = 2 * self.penalty(points, 1.0) * float(data.sample_weight.sum())
        trials = Trials.of_rows(data.merged.positive, data.merged.negative)
        link = best_link(scores, trials, self.least_scale, self.most_scale, ridge_weight)
        return link.scale, float(link.intercepts[0])

    def remarks(self, data: Dataset, scores: Floats, scale: float) -> list[str]:
        covered = f"The certificate covers every real intercept, and every scale up to {self.most_scale:.6g}."
        if scale == self.most_scale:
            covered += " This card is at that cap, as its totals all but separate the classes: its risks are too sure."
        if scale <= 1e3 * self.least_scale:
            covered += " This card's totals do not rise with the risk, so its scale is all but 0. Relax its blocks."
        return [covered]


class FittedIntercept(ScalarVar):
    """The intercept under a free scale. It only receives the answer, so it is hidden while lazy rules check a card."""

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
            raise formulation_of(self.model()).needs_fixed_scale("A LazyConstraint that reads model.intercept")
        return self._value

    @value.setter
    def value(self, value: float | None) -> None:
        self.set_value(value)

    def __call__(self, exception: Any = None) -> float | None:
        return self.value


def _loss_at(model: Any, values: Floats) -> float:
    return _loss_and_scale(model, values)[0]


def _penalty_at(model: Any, values: Floats) -> float:
    return float(model.formulation.penalty(values[:-1], _loss_and_scale(model, values)[1]))


def _loss_and_scale(model: Any, values: Floats) -> tuple[float, float]:
    points, intercept = values[:-1], values[-1]
    return model.formulation.least_loss(model.data, model.data.merged.X @ points + intercept, points)


def unbinding_intercept(data: Dataset, totals: Floats, scale: float) -> Domain:
    """Past this range every row's risk is on one side of the prevalence, so a step back lowers the loss."""
    log_odds = math.log(data.merged.positive.sum() / data.merged.negative.sum())
    margin = math.ceil(abs(log_odds) / scale) + 1
    return Domain(math.floor(-totals.max()) - margin, math.ceil(-totals.min()) + margin)
