"""Tangents of the logistic loss, which can also be fitted over a box."""

from typing import cast

import numpy as np

from slimpyomo.drivers.cuts.master import Cuts
from slimpyomo.drivers.cuts.tangents import Tangents
from slimpyomo.drivers.scores.logistic.loss import LogisticLoss
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.solvers.base import Row

_MOST_CUTS_A_CARD = 20


class LogisticCuts(Tangents):
    def __init__(self, search: ScoreSearch) -> None:
        self.scores, self.logistic = search, cast(LogisticLoss, search.loss)
        card = search.standard_form.card_columns
        super().__init__(search, self.logistic.touch, np.arange(card.stop), search.layout.loss, search.root[:, card])
        # Under a ridge the plain loss needs planes of its own, if a block or the objective speaks of it.
        standard_form, plain = search.standard_form, search.standard_form.plain_loss
        is_used = (
            standard_form.cost[plain]
            or standard_form.box[HIGH, plain] < np.inf
            or standard_form.matrix[:, [plain]].nnz > 1
        )
        needs_planes = plain != self.loss and (is_used or standard_form.lazy or search.obstacle)
        self._plain = (
            Tangents(search, self.logistic.touch_plain, self.point, plain, self.reach) if needs_planes else Cuts()
        )

    def at_point(self, point: Floats, values: Floats) -> list[Row]:
        return [*super().at_point(point, values), *self._plain.at_point(point, values)]

    def around_point(self, point: Floats, box: Floats) -> list[Row]:
        """Return cuts that save CPA rounds, by ruling out other points on the same features all at once.

        A tangent at the least loss over a box keeps the solver out of all of it, if that loss is too high.
        Otherwise the box is split.
        """
        used = np.append(point[:-1] != 0, True)
        cuts: list[Row] = []
        boxes = [np.where(used, box[:, self.point], 0.0)]
        while boxes and len(cuts) < _MOST_CUTS_A_CARD and not self.search.is_over:
            part = boxes.pop()
            least_at, bound = self.logistic.fit(part, point)
            fractions = np.abs(least_at - np.round(least_at))
            if bound >= self.scores.most_loss() or fractions.max() < 1e-6:
                cuts.append(self.cut(self.touch(least_at)))
                continue
            j = fractions[:-1].argmax() if fractions[:-1].max() >= 1e-6 else -1
            below, above = part.copy(), part.copy()
            below[HIGH, j], above[LOW, j] = np.floor(least_at[j]), np.ceil(least_at[j])
            boxes += [below, above]
        return cuts

    def at_fraction(self, values: Floats) -> list[Row]:
        return [*super().at_fraction(values), *self._plain.at_fraction(values)]
