"""What a list of near-equal cards says of each column."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from slimpyomo.errors import InputError


def column_roles(results: Sequence[Any]) -> pd.DataFrame:
    """Say which columns every good card needs, which stand in for each other, and what leaving one out costs.

    Parameters
    ----------
    results : list of Result or RuleResult
        From `alternatives`, best with ``by="sources"``.

    Returns
    -------
    DataFrame
        By column, the most used first: the number of `cards` that have it, and whether it is `needed` by all.
        `cost` is the rise in the objective to the best listed card without it, and `stand_ins` are the columns that
        this card brings in. `least_cost` is proved: no allowed card without the column costs less, listed or not.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = riskslim_mip(sp.Dataset(X > X.median(), y > 140), constraints=[MaxSize(2)])
    >>> roles = sp.column_roles(sp.alternatives(model, 3))
    >>> roles.at["s5", "needed"].item(), roles.at["bmi", "stand_ins"]
    (True, ('bp',))
    """
    if not isinstance(results, Sequence) or not results or not all(hasattr(one, "lower_bound") for one in results):
        raise InputError("column_roles takes the list that alternatives returns.")
    sets = [(one.rule_set if hasattr(one, "rule_set") else one.scorecard).inputs for one in results]
    best, rows = results[0].objective, {}
    for column in dict.fromkeys(column for columns in sets for column in columns):
        place = next((k for k, columns in enumerate(sets) if column not in columns), None)
        rows[column] = {
            "cards": sum(column in columns for columns in sets),
            "needed": place is None,
            "cost": float("nan") if place is None else results[place].objective - best,
            "least_cost": max(results[-1 if place is None else place].lower_bound - best, 0.0),
            "stand_ins": () if place is None else tuple(other for other in sets[place] if other not in sets[0]),
        }
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["cards", "needed", "cost", "least_cost", "stand_ins"])
    return table.rename_axis("column").sort_values("cards", ascending=False, kind="stable")
