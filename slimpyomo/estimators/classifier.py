"""What the estimators of a yes/no outcome share."""

import math
from typing import Any

from sklearn.base import ClassifierMixin

from slimpyomo.data.columns import Floats
from slimpyomo.data.outcomes import Outcome, is_follow_up, read_outcome
from slimpyomo.errors import InputError
from slimpyomo.estimators.base import CardEstimator


class CardClassifier(ClassifierMixin, CardEstimator):
    """A classifier of two labels."""

    positive: Any

    def decision_function(self, X: Any) -> Floats:
        """Measure how far each row is from a change of label.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `predict`.

        Returns
        -------
        array
            The total less the midpoint between the labels' totals. It is above 0 for ``classes_[1]``.
        """
        frame = self._frame(X)
        margin = self._card.total(frame) - math.floor(self._card.boundary) - 0.5
        return margin if self._positive_is_last else -margin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def _positive_is_last(self) -> bool:
        return bool(self.classes_[1] == self._card.classes[1])

    def _outcome(self, y: Any, rows: int, sample_weight: Any) -> Outcome:
        if is_follow_up(y):
            raise InputError(
                "y has two columns. Pass one label a row; or for an event and its time, use SurvivalScore."
            )
        return read_outcome(y, rows, self.positive, sample_weight)
