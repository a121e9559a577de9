"""The logistic loss: beside its value and bounds, it has tangent planes and a fit over real points."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from slimpyomo.drivers.cuts.tangents import Touch
from slimpyomo.drivers.scores.loss import Loss
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.logistic.fit import BOUND, TARGET, Scales
from slimpyomo.kernels.logistic.newton import fit_box
from slimpyomo.kernels.logistic.strips import Strips, whole_table
from slimpyomo.kernels.tree.runs import sorted_into_runs
from slimpyomo.kernels.tree.table import Table
from slimpyomo.kernels.tree.trials import NO_TRIALS, TRIAL
from slimpyomo.models.parts.logistic import Logistic


class LogisticLoss(Loss):
    formulation: Logistic
    is_searched_to_zero = True

    @cached_property
    def table(self) -> Table:
        if (counted := self.formulation.trials) is None:
            return sorted_into_runs(super().table)
        X, total_weight, trials = self.data.merged.X, self.data.sample_weight.sum(), np.empty(len(counted.row), TRIAL)
        trials["row"], trials["stratum"] = counted.row, counted.stratum
        trials["positive"], trials["negative"] = counted.positive / total_weight, counted.negative / total_weight
        positive, negative = counted.by_row(len(X)) / total_weight
        return sorted_into_runs(Table.build(X.T, positive, negative, trials if counted.strata > 1 else NO_TRIALS))

    @cached_property
    def strips(self) -> Strips:
        return whole_table(self.table)

    @property
    def scales(self) -> Scales:
        return Scales(self.formulation.least_scale, self.formulation.most_scale, self.formulation.ridge)

    def touch(self, points: Floats) -> Touch:
        """Return the penalized loss and its gradient at real points and intercept, under a fixed scale."""
        (_, loss, gradient), scale = self.touch_plain(points), self.formulation.scale
        gradient[:-1] += self.formulation.ridge * scale**2 * points[:-1]
        return Touch(points.copy(), loss + self.formulation.penalty(points[:-1], scale), gradient)

    def touch_plain(self, points: Floats) -> Touch:
        table, scale = self.table, self.formulation.scale
        log_odds = scale * (points[:-1] @ table.columns + points[-1])
        loss = float(table.positive @ np.logaddexp(0, -log_odds) + table.negative @ np.logaddexp(0, log_odds))
        slopes = table.negative * expit(log_odds) - table.positive * expit(-log_odds)
        return Touch(points.copy(), loss, scale * np.append(table.columns @ slopes, slopes.sum()))

    def fit(self, box: Floats, start: Floats) -> tuple[Floats, float]:
        """Return where the loss is least in a box, and a bound on it there."""
        box, guess = np.ascontiguousarray(box), np.append(start, self.formulation.scale)
        fit = fit_box(self.strips, self.scales, box, guess, np.inf, 1e-8, self.table.halt)
        return fit.vectors[TARGET, :-1], fit.figures[BOUND]
