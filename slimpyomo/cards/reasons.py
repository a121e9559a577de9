"""Why a row scores as high as it does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.score import Points
from slimpyomo.data.checks import whole_number
from slimpyomo.data.columns import Floats


def additions(card: Points, lines: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return what each possible reason adds to each row, given the value of each line."""
    added = {}
    if card.kind == "list":
        undecided: Any = 1
        for name, points in sorted(card.points.items(), key=lambda entry: -abs(entry[1])):
            added[name], undecided = points * lines[name] * undecided, undecided * (1 - lines[name])
        return added
    for name, points in card.points.items():
        if points < 0 and name not in card.numeric:
            added[f"not ({name})"] = -points * (1 - lines[name])
        else:
            added[name] = points * lines[name]
    return added


def rank_reasons(added: Mapping[str, Floats], index: pd.Index, top: int) -> pd.DataFrame:
    """Name each row's largest additions to its total. Equal ones keep the card's order."""
    top = whole_number(top, "top", 1, 1000)
    names = np.array([*added, *[None] * top], dtype=object)
    points = np.column_stack([*added.values(), np.zeros((len(index), top))])
    order = np.argsort(-points, axis=1, kind="stable")[:, :top]
    largest = np.take_along_axis(points, order, axis=1)
    columns = {}
    for k in range(top):
        adds = largest[:, k] > 0
        columns[f"reason_{k + 1}"] = np.where(adds, names[order[:, k]], np.array(None))
        columns[f"points_{k + 1}"] = np.where(adds, largest[:, k], np.nan)
    return pd.DataFrame(columns, index=index)
