"""Step 2 of a fit: the lines that a card could have, made from the table's columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from sklearn.base import clone

from slimpyomo.data.binarizer import MOST_CELLS, MOST_LINES, Binarizer
from slimpyomo.data.checks import number
from slimpyomo.data.column_options import as_names
from slimpyomo.errors import InputError
from slimpyomo.estimators.training import Training

LEAST_ROWS = 10  # in a bin
_FEWEST_THRESHOLDS, _MOST_THRESHOLDS = 9, 19
FOR_NEW_ROWS = Binarizer(_FEWEST_THRESHOLDS, strategy="balanced", group_categories=True)


class Proposal(NamedTuple):
    training: Training  # less any rows that are not to be learnt from
    binarizer: Any  # fitted
    lines: pd.DataFrame

    @classmethod
    def of(cls, training: Training, binarizer: Any) -> "Proposal":
        return cls(training, binarizer, binarizer.transform(training.counted_frame))


class Proposer(Protocol):
    def propose(self, training: Training, keep: Sequence[str], exclude: Sequence[str] | None) -> Proposal:
        """Offer the columns and lines in `keep`, and none of `exclude`, which is None if it is not known yet."""


class Lines(NamedTuple):
    """Proposes what the user's binarizer gives, or else the estimator's own."""

    given: Binarizer | None
    default: Binarizer
    complements: bool = False  # for cards whose points cannot be negative
    is_guarded: bool = False  # whether the number of thresholds, and the least rows of a line, go by the table's size
    options: Mapping[str, Any] = {}  # of the binarizer, which the estimator sets

    def propose(self, training: Training, keep: Sequence[str], exclude: Sequence[str] | None) -> Proposal:
        if not isinstance(self.given, Binarizer | None):
            raise InputError(f"binarizer must be a slimpyomo.Binarizer or None, not {self.given!r}.")
        binarizer = clone(self.default if self.given is None else self.given)
        binarizer.set_params(
            exclude=[*as_names(binarizer.exclude), *(exclude or ())],
            keep=[*as_names(binarizer.keep), *keep],
            complements=binarizer.complements or self.complements,
            join_gaps=not (binarizer.complements or self.complements),
            **self.options,
        )
        classes, weights = training.two_classes, training.weights
        if self.is_guarded:
            weights = weights / training.weight_of_a_row
            least = number(binarizer.min_rows, "min_rows", low=0) / training.weight_of_a_row
            binarizer.set_params(min_rows=least or min(LEAST_ROWS, float(weights.sum()) / 10))
            if self.given is None:
                binarizer.set_params(max_cuts=_thresholds(min(weights @ classes, weights @ ~classes), training.frame))
        return Proposal.of(training, binarizer.fit(training.frame, classes, weights))


def _thresholds(rarer_rows: float, frame: pd.DataFrame) -> int:
    """As for a histogram, the best number of bins grows with the cube root of the rows: here the rarer class's."""
    wanted = np.clip(round(float(rarer_rows) ** (1 / 3)), _FEWEST_THRESHOLDS, _MOST_THRESHOLDS)
    return int(max(1, min(wanted, min(MOST_LINES, MOST_CELLS // len(frame)) // frame.shape[1] - 2)))
