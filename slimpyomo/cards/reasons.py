"""Why a row scores as high as it does."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats


def rank_reasons(added: Mapping[str, Floats], index: pd.Index, top: int) -> pd.DataFrame:
    """Name each row's largest additions to its total. Equal ones keep the card's order."""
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
