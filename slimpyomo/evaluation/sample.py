"""A user's rows with their labels, weights and subgroups, checked once and taken apart together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats, as_frame, one_per_row
from slimpyomo.data.raw import RawColumn, categories
from slimpyomo.data.targets import fill_unweighted, is_follow_up, read_weights, refuse_missing_labels, split_follow_up
from slimpyomo.errors import InputError, suggest

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    X: Any  # a frame, or an array if it came without column names
    y: pd.Series
    weight: Floats | None
    group: NDArray[np.object_] | None
    index: pd.Index
    grouped_by: str | None = None
    time: pd.Series | None = None  # if y is an event
    together: NDArray[np.object_] | None = None  # each row's group, which no fold may split

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, together: Any = None) -> "Sample":
        frame = as_frame(X, needed=())
        if not len(frame):
            raise InputError("X has no rows. Pass some.")
        weight = None if sample_weight is None else read_weights(sample_weight, len(frame))
        if is_follow_up(y):
            labels, time = (column.set_axis(frame.index) for column in split_follow_up(y, len(frame), weight))
        else:
            labels, time = fill_unweighted(one_per_row(y, len(frame), "y"), weight).set_axis(frame.index), None
            refuse_missing_labels(labels)
        table = X if isinstance(X, pd.DataFrame) else frame if hasattr(X, "columns") else frame.to_numpy()
        name = groups if isinstance(groups, str) else getattr(groups, "name", None)
        name = None if name is None else str(name)
        subgroup = None if groups is None else categories(group_column(groups, frame))
        return cls(table, labels, weight, subgroup, frame.index, name, time, _read_together(together, frame))

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Positions) -> "Sample":
        return Sample(
            self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows],
            self.y.iloc[rows],
            None if self.weight is None else self.weight[rows],
            None if self.group is None else self.group[rows],
            self.index[rows],
            self.grouped_by,
            None if self.time is None else self.time.iloc[rows],
            None if self.together is None else self.together[rows],
        )

    def group_codes(self) -> Positions | None:
        return None if self.together is None else pd.factorize(self.together)[0]

    @property
    def target(self) -> Any:
        """The `y` to fit on."""
        return self.y if self.time is None else pd.concat([self.y, self.time], axis=1)


def group_column(groups: Any, frame: pd.DataFrame) -> RawColumn:
    """Take the name of a column, or one value for each row."""
    if isinstance(groups, str):
        if groups not in frame:
            raise InputError(f"groups names the column {groups!r}, which X lacks. {suggest(groups, frame.columns)}")
        groups = frame[groups]
    return RawColumn("groups", one_per_row(groups, len(frame), "groups"))


def _read_together(groups: Any, frame: pd.DataFrame) -> NDArray[np.object_] | None:
    if groups is None:
        return None
    if (column := group_column(groups, frame)).missing.any():
        raise InputError(
            f"groups is missing in row {column.first_row(column.missing)}, so its fold is unknown. "
            "Give each such row its group. To measure subgroups that have gaps, pass them as subgroups=."
        )
    return categories(column)
