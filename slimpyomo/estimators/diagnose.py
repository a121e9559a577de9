"""Three questions to ask of any fitted model, each a heavy set under its own weights (Dash, 2023).

A model is anything with `predict`, a function of X, or its outputs on X. Other options go to `heavy_set`.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.data.checks import positive_number
from slimpyomo.data.columns import Floats, as_frame, numeric_column, one_per_row, row_name
from slimpyomo.drivers.regions.result import HeavySet
from slimpyomo.errors import InputError, list_some
from slimpyomo.estimators.heavy import heavy_set


class _Output(NamedTuple):
    values: pd.Series
    is_label: bool


def where_wrong(model: Any, X: Any, y: Any, *, power: float = 1, **options: Any) -> HeavySet:
    """Find the region with the highest error rate or, for a regressor, the highest mean of |error| ** power.

    Parameters
    ----------
    model : estimator, function or array
        Anything with `predict`, a function of `X`, or its outputs on `X`.
    X : DataFrame or 2-D array
        A raw table.
    y : array-like
        The true labels or numbers.
    power : float
        For numbers, the power to which each absolute error is raised.
    **options
        As in `heavy_set`. By default the region has at least 5% of the rows.

    Returns
    -------
    HeavySet
        The region, with its certificate.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> region = sp.where_wrong(X["bmi"] >= 27, X, y > 140, max_conditions=2)
    >>> region.conditions, round(region.average, 2), round(region.average_elsewhere, 2)
    (('bmi < 26.9', 's5 >= 4.92'), 0.71, 0.24)
    """
    output, truth = _predict(model, X), one_per_row(y, len(as_frame(X)), "y")
    if truth.isna().any():
        raise InputError(f"y is missing in row {row_name(truth, int(truth.isna().argmax()))}. Drop such rows.")
    if output.is_label and not {*output.values, *_classes(model)} & set(truth):
        raise InputError(
            f"The model predicts {list_some(output.values.unique().tolist())}, but y holds "
            f"{list_some(truth.unique().tolist())}. Spell the labels alike."
        )
    errors = _distance(output, _Output(truth, output.is_label)) ** positive_number(power, "power")
    return _by_average(X, errors, options)


def where_different(first: Any, second: Any, X: Any, **options: Any) -> HeavySet:
    """Find the region with the highest mean squared difference between two models.

    It compares probabilities if both give them for the same classes. Otherwise it compares predictions, and two
    labels that differ count 1.

    Parameters
    ----------
    first, second : estimator, function or array
        As `model` in `where_wrong`.
    X, **options
        As in `where_wrong`.

    Returns
    -------
    HeavySet
        The region, with its certificate.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> small, large = (sp.RiskScoreClassifier(size).fit(X, y > 140) for size in (1, 3))
    >>> sp.where_different(small, large, X, max_conditions=2).conditions
    ('bmi >= 28.5', 's5 < 4.6')
    """
    ours, theirs = _probabilities(first, X), _probabilities(second, X)
    if ours is not None and theirs is not None and set(ours.columns) == set(theirs.columns):
        return _by_average(X, _squares(ours - theirs), options)
    return _by_average(X, _distance(_predict(first, X), _predict(second, X)) ** 2, options)


def where_varied(model: Any, X: Any, **options: Any) -> HeavySet:
    """Find the region where the output has the highest mean squared distance from its mean over all rows.

    The output is the probabilities if the model gives them, and otherwise its predictions.

    Parameters
    ----------
    model, X, **options
        As in `where_wrong`.

    Returns
    -------
    HeavySet
        The region, with its certificate.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> sp.where_varied(lambda rows: rows["bmi"] * rows["bp"], X, max_conditions=1).conditions
    ('bmi >= 32.5',)
    """
    table = _probabilities(model, X)
    if table is None:
        output = _predict(model, X)
        if not output.is_label:
            values = numeric_column(output.values, "The model's output")
            return _by_average(X, (values - values.mean()) ** 2, options)
        table = pd.get_dummies(output.values, dtype=float)
    return _by_average(X, _squares(table - table.mean()), options)


def _by_average(X: Any, weights: Floats, options: dict[str, Any]) -> HeavySet:
    options.setdefault("objective", "average")
    return heavy_set(X, weights, **options)


def _squares(differences: pd.DataFrame) -> Floats:
    """Halve the sum over classes, so that two classes give the squared difference in either's probability."""
    return (differences**2).sum(axis=1).to_numpy() / 2


def _classes(model: Any) -> list[Any]:
    return list(getattr(model, "classes_", getattr(model, "classes", ())))


def _predict(model: Any, X: Any) -> _Output:
    values = model.predict(X) if hasattr(model, "predict") else model(X) if callable(model) else model
    series = one_per_row(values, len(as_frame(X)), "The model's output")
    return _Output(series, bool(_classes(model)) or series.dtype.kind not in "biuf")


def _probabilities(model: Any, X: Any) -> pd.DataFrame | None:
    if hasattr(model, "predict_proba") and _classes(model):
        with suppress(InputError):  # a card that has no risks
            return pd.DataFrame(np.asarray(model.predict_proba(X)), columns=_classes(model))
    return None


def _distance(first: _Output, second: _Output) -> Floats:
    if first.is_label and second.is_label:
        return (first.values.to_numpy(object) != second.values.to_numpy(object)).astype(float)
    return np.abs(
        numeric_column(first.values, "The model's output") - numeric_column(second.values, "What it is compared with")
    )
