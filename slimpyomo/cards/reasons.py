"""Why a row scores as high as it does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.cards.protocols import Points
from slimpyomo.data.checks import integer
from slimpyomo.data.columns import Floats
from slimpyomo.data.line_names import label_of, with_gaps


def by_line(card: Points, lines: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return what each possible reason adds to each row, given the value of each line."""
    added, labels = {}, {name: with_gaps(label_of(name, card.cuts), card.cuts.get(name)) for name in card.points}
    if card.kind == "list":
        undecided: Any = 1
        for name, points in sorted(card.points.items(), key=lambda entry: -abs(entry[1])):
            added[labels[name]], undecided = points * lines[name] * undecided, undecided * (1 - lines[name])
        return added
    for name, points in card.points.items():
        if points < 0 and name not in card.numeric:
            added[f"not ({labels[name]})"] = -points * (1 - lines[name])
        else:
            added[labels[name]] = points * lines[name]
    return added


def rank_reasons(
    added: Mapping[str, Floats], index: pd.Index, top: int, words: Mapping[str, NDArray[np.object_]] | None = None
) -> pd.DataFrame:
    """Name each row's largest additions to its total. Equal ones keep the card's order.

    With `words` for each column and row, those are the reasons, and the column is named beside them.
    """
    top = integer(top, "top", 1, 1000)
    names = np.array([*added, *[None] * top], dtype=object)
    points = np.column_stack([*added.values(), np.zeros((len(index), top))])
    order = np.argsort(-points, axis=1, kind="stable")[:, :top]
    largest = np.take_along_axis(points, order, axis=1)
    columns = {}
    for k in range(top):
        adds = largest[:, k] > 0
        columns[f"reason_{k + 1}"] = reasons = np.where(adds, names[order[:, k]], np.array(None))
        columns[f"points_{k + 1}"] = np.where(adds, largest[:, k], np.nan)
        if words is not None:
            columns[f"column_{k + 1}"] = reasons.copy()
            for place, name in enumerate(added):
                np.copyto(reasons, words[name], where=adds & (order[:, k] == place))
    return pd.DataFrame(columns, index=index)
