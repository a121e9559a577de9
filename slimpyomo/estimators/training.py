"""Step 1 of a fit: the table and its outcome, read and checked."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from slimpyomo.cards.card import Card
from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw_table import Part, Purpose, RawTable
from slimpyomo.data.targets import is_follow_up, read_weights
from slimpyomo.errors import InputError
from slimpyomo.outcomes.base import Outcome


class Setting(NamedTuple):
    """What a fit is told when it is one of several: in a fold, in a resample, or on a path."""

    outcome: Outcome | None = None  # as the whole table has it, so that all the cards predict the same
    part: Part | None = None
    earlier_cards: Sequence[Card] = ()  # to start from


class Training(NamedTuple):
    frame: pd.DataFrame
    y: Any
    weights: Floats
    outcome: Outcome
    part: Part | None = None
    strata: Any = None
    columns: tuple[str, ...] = ()  # as a card names those of an array, if they are not the frame's
    sampled_from: int = 0  # rows

    @property
    def all_rows(self) -> int:
        """The number of rows that the card will be fitted on."""
        return self.sampled_from or len(self.frame)

    def taking(self, rows: np.ndarray) -> "Training":
        y = self.y.iloc[rows] if hasattr(self.y, "iloc") else np.asarray(self.y)[rows]
        frame, weights = self.frame.iloc[rows], self.weights[rows]
        return self._replace(frame=frame, y=y, weights=weights, part=None, sampled_from=self.all_rows)

    def dataset(self, lines: pd.DataFrame, cuts: Mapping[str, Cut], purpose: Purpose = "user") -> Dataset:
        """A line without a `Cut` is a column as it stands."""
        columns, labels = {line: cut.column for line, cut in cuts.items()}, self.outcome.labels
        data = Dataset(lines, self.y, sample_weight=self.weights, sources=columns, strata=self.strata, **labels)
        data.table = RawTable(self.frame, cuts, self.columns or tuple(self.frame.columns), self.part, purpose)
        return data

    @property
    def counted_frame(self) -> pd.DataFrame:
        """The rows to bin. One without weight may hold anything, so a copy of one with weight stands in for it."""
        counted = self.weights > 0
        return (
            self.frame
            if counted.all()
            else self.frame.iloc[np.where(counted, np.arange(len(counted)), counted.argmax())]
        )

    @property
    def two_classes(self) -> Any:
        return self.outcome.two_classes(self.outcome.read(self.y, self.weights))

    @property
    def weight_of_a_row(self) -> float:
        """Integer weights are counts. Any others add up to Kish's effective number of rows."""
        weights = self.weights
        return 1.0 if (weights == weights.round()).all() else float(weights @ weights / weights.sum())


def read_training(
    frame: pd.DataFrame, y: Any, sample_weight: Any, learn: Callable[[Any, Floats], Outcome], setting: Setting
) -> Training:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if not isinstance(y, pd.Series) and np.asarray(y).shape[1:] == (1,) and not is_follow_up(y):
        y = column_or_1d(y, warn=True)
    weights = read_weights(sample_weight, len(frame))
    return Training(frame, y, weights, setting.outcome or learn(y, weights), setting.part)
