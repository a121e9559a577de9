"""A user's rows with their labels, weights and subgroups, checked once and taken apart together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats, as_frame, one_per_row, plain, row_name
from slimpyomo.data.dataset import fill_unweighted, read_weights
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError, suggest

Positions = NDArray[np.intp]

_MOST_GROUPS = 500


@dataclass(frozen=True)
class Sample:
    X: Any  # a frame, or an array if it came without column names
    y: pd.Series
    weight: Floats | None
    group: NDArray[np.object_] | None
    index: pd.Index
    grouped_by: str | None = None

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Sample":
        frame = as_frame(X)
        if not len(frame):
            raise InputError("X has no rows. Pass some.")
        weight = None if sample_weight is None else read_weights(sample_weight, len(frame))
        labels = fill_unweighted(one_per_row(y, len(frame), "y"), weight).set_axis(frame.index)
        if labels.isna().any():
            row = row_name(labels, int(labels.isna().to_numpy().argmax()))
            raise InputError(f"The label of row {row} is missing. Drop the rows without a label.")
        table = X if isinstance(X, pd.DataFrame) else frame if hasattr(X, "columns") else frame.to_numpy()
        name = groups if isinstance(groups, str) else getattr(groups, "name", None)
        return cls(table, labels, weight, _read_groups(groups, frame), frame.index, None if name is None else str(name))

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
        )

    def positives(self, classes: tuple[Any, Any]) -> NDArray[np.bool_]:
        codes, labels = pd.factorize(self.y)
        for label in map(plain, labels):
            if label not in classes:
                raise InputError(
                    f"y has the label {label!r}, but the card knows {classes[0]!r} and {classes[1]!r}. Use those."
                )
        return np.array([label == classes[1] for label in labels], dtype=bool)[codes]


def _read_groups(groups: Any, frame: pd.DataFrame) -> NDArray[np.object_] | None:
    if groups is None:
        return None
    if isinstance(groups, str):
        if groups not in frame:
            raise InputError(f"groups names the column {groups!r}, which X lacks. {suggest(groups, frame.columns)}")
        groups = frame[groups]
    named = categories(RawColumn("groups", one_per_row(groups, len(frame), "groups")))
    if (count := len(set(named))) > _MOST_GROUPS:
        raise InputError(
            f"groups has {count:,} values, and the limit is {_MOST_GROUPS}. Pool them, as pandas.cut does."
        )
    return named


def categories(column: RawColumn) -> NDArray[np.object_]:
    """Name each row's category by its first spelling, so that "F" and "f " are one, as they are to a card."""
    codes, values = column.levels
    first: dict[str, Any] = {}
    names = np.empty(len(values), dtype=object)
    for k, (key, value) in enumerate(zip(column.keys, values, strict=True)):
        names[k] = first.setdefault(key, value.strip() if isinstance(value, str) else value)
    return np.where(column.missing, "(missing)", names[codes])
