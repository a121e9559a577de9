"""Rules on bins, checked on the points that rows get. Nothing here computes with the product."""

import numpy as np
import pandas as pd


def bins_in(values, points, weights):
    """Return the points and the weight of each bin of a column's values: runs if it has an order, and else classes."""
    rows = pd.DataFrame({"value": values, "points": np.asarray(points), "weight": weights})
    rows = rows[rows["value"].notna() & (rows["weight"] > 0)]
    if has_order(values):
        rows = rows.sort_values("value", kind="stable")
        groups = rows.groupby((rows["points"].diff() != 0).cumsum().to_numpy())
    else:
        groups = rows.groupby(rows["points"].to_numpy())
    return groups["points"].first().to_numpy(), groups["weight"].sum().to_numpy()


def has_order(values):
    return pd.api.types.is_numeric_dtype(values) or getattr(values.dtype, "ordered", False)


def has_shape(points, shape):
    ways = "".join("+" if step > 0 else "-" for step in np.diff(points) if step)
    return {
        "increasing": "-" not in ways,
        "decreasing": "+" not in ways,
        "monotone": len(set(ways)) < 2,
        "valley": "+-" not in ways,
        "peak": "-+" not in ways,
        "any": True,
    }[shape]


def assert_keeps_the_rules(card, X, weights=None, columns=np.inf, bins=np.inf, share=0.0, shapes=None):
    weights, given = np.ones(len(X)) if weights is None else np.asarray(weights), card.contributions(X)
    assert given.shape[1] <= columns
    assert np.array_equal(given.sum(axis=1), card.total(X))
    for name in given:
        points, sizes = bins_in(X[name], given[name], weights)
        assert len(points) <= bins, name
        assert sizes.min() >= share * weights.sum() - 1e-6, name
        assert has_shape(points, (shapes or {}).get(name, "any")), name
