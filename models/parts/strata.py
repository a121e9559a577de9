"""The logistic loss with a free intercept for each stratum: a hospital, a period of follow-up, or a grade."""

from typing import Any

import numpy as np

from slimpyomo.cards.kinds import staged_card
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.trials import Trials
from slimpyomo.errors import InputError, list_some
from slimpyomo.models.parts.link import Link, best_link, summed_loss
from slimpyomo.models.parts.logistic import FreeLogistic
from slimpyomo.outcomes.base import Staged
from slimpyomo.outcomes.yes_no import Strata


class Stratified(FreeLogistic):
    """Log-odds are scale * (total + a stratum's intercept). The loss is summed over a row's trials."""

    trials: Trials

    def __init__(self, data: Dataset, outcome: Staged | Strata) -> None:
        self.gives_one_risk = isinstance(outcome, Strata)
        super().__init__(data)
        trials = outcome.trials(data.merged.index, data.target)
        self.outcome, self.trials, self.weights = outcome, trials.mixed(), trials.by_stratum()
        self._with_endless = trials.with_endless

    def card(self, data: Dataset, scores: Floats, candidate: Floats) -> PointsCard:
        """The card of a Dataset's strata also gets the one intercept that suits all rows together."""
        fields, offset = self.card_fields(data, candidate)
        link = self._link(data, scores, candidate[:-1])
        intercepts = self._with_endless(link.intercepts - offset).tolist()
        if isinstance(self.outcome, Staged):
            return staged_card(self.outcome, intercepts=tuple(intercepts), scale=link.scale, **fields)
        pooled = best_link(scores, Trials.of_rows(*data.merged[1:3]), link.scale, link.scale, 0.0).intercepts[0]
        return Scorecard(
            intercept=pooled - offset,
            strata=dict(zip(data.strata, intercepts, strict=True)),
            scale=link.scale,
            **fields,
        )

    def link(self, data: Dataset, scores: Floats, points: Floats) -> tuple[float, float]:
        """Only a lone stratum has an intercept for a search to start from."""
        link = self._link(data, scores, points)
        return link.scale, float(link.intercepts[0]) if self.trials.strata == 1 else 0.0

    def least_loss(self, data: Dataset, scores: Floats, points: Floats) -> tuple[float, float]:
        link = self._link(data, scores, points)
        return link.loss / float(data.sample_weight.sum()), link.scale

    def loss_of_card(self, data: Dataset, card: Any, totals: Floats) -> float:
        intercepts = np.array(list(card.strata.values()) if data.strata else card.intercepts)
        log_odds = card.scale * (totals[self.trials.row] + intercepts[self.weights.all(axis=0)][self.trials.stratum])
        return summed_loss(self.trials.positive, self.trials.negative, log_odds, log_odds) / data.sample_weight.sum()

    def remarks(self, data: Dataset, scores: Floats, scale: float) -> list[str]:
        alike = [
            name
            for name, weights in zip(self.outcome.strata, self.weights.T, strict=True)
            if weights.any() > weights.all()
        ]
        certain = (
            f"Within the {self.outcome.stratum_noun} {list_some(alike)}, all rows have the same outcome. "
            "That says nothing on the points, and the card takes it for certain."
        )
        remarks = super().remarks(data, scores, scale)
        return [*remarks, certain] if alike else remarks

    def needs_fixed_scale(self, what: str) -> InputError:
        return InputError(
            f"{what} needs one fixed intercept and scale, but here each {self.outcome.stratum_noun} has its own "
            "intercept, which is fitted after the points. Leave it out: blocks on features and points apply."
        )

    def _link(self, data: Dataset, totals: Floats, points: Floats) -> Link:
        ridge_weight = 2 * self.penalty(points, 1.0) * float(data.sample_weight.sum())
        return best_link(totals, self.trials, self.least_scale, self.most_scale, ridge_weight)
