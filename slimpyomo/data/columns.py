"""Reading a user's frame or array, one numeric column at a time."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.errors import InputError, list_some

Floats = NDArray[np.float64]


def as_frame(X: Any) -> pd.DataFrame:
    """Return X as a frame with distinct text names. An array's columns are called x0, x1, and so on."""
    if not isinstance(X, pd.DataFrame):
        try:
            values = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
        except ValueError as error:
            raise InputError("The rows of X differ in length. Pass a DataFrame or a 2-D array.") from error
        if values.ndim != 2:
            raise InputError(f"X has {values.ndim} dimensions. Pass a DataFrame or a 2-D array, a row a case.")
        names = getattr(X, "columns", [f"x{j}" for j in range(values.shape[1])])
        X = pd.DataFrame(values, columns=list(names), copy=False)
    names = [str(name) for name in X.columns]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"More than one column is named {list_some(repeated)}. Give each its own name.")
    if names != list(X.columns):
        X = X.copy(deep=False)
        X.columns = names
    return X


def as_rows(X: Any) -> Any:
    """Return one row, given as a dict or as a Series by column name, as a frame. Other input is returned as it is."""
    if isinstance(X, pd.Series) and all(isinstance(name, str) for name in X.index):
        return pd.DataFrame([X.to_dict()], index=[0 if X.name is None else X.name])
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):
        return pd.DataFrame([dict(X)] if all(np.ndim(value) == 0 for value in X.values()) else dict(X))
    return X


def numeric_column(column: pd.Series, what: str) -> Floats:
    """Return a column as finite floats, or name the first row that is not one."""
    if column.dtype.kind in "mMc":
        raise InputError(f"{what} has the type {column.dtype}. Convert it to real numbers first.")
    if column.dtype.kind not in "biuf":
        column = column.astype(object)
        text = ~column.isna() & ~column.map(lambda value: hasattr(value, "__float__") and not isinstance(value, str))
        if text.any():
            row = int(text.to_numpy().argmax())
            raise InputError(
                f"{what} holds the text {column.iloc[row]!r} in row {row_name(column, row)}. "
                "Convert it to numbers, or to one 0/1 column a category."
            )
    values = column.to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(values).all():
        row = int(np.isfinite(values).argmin())
        fault = "a missing value (NaN)" if np.isnan(values[row]) else "an infinite value"
        raise InputError(f"{what} has {fault} in row {row_name(column, row)}. Fill it in, or drop the row.")
    return values


def row_name(column: pd.Series, position: int) -> str:
    return repr(plain(column.index[position]))


def one_per_row(values: Any, rows: int, what: str) -> pd.Series:
    """Return labels, weights or groups as a series. They are matched to the rows by position."""
    if isinstance(values, pd.Categorical):
        values = pd.Series(values)
    if not isinstance(values, pd.Series):
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(f"{what} has the shape {array.shape}. Pass one value for each row.")
        values = pd.Series(array).infer_objects()
    if len(values) != rows:
        raise InputError(f"{what} has {len(values)} values, but there are {rows} rows. Pass one for each row.")
    return values


def sort_key(label: Any) -> tuple[bool, Any]:
    """Order labels with numbers before text."""
    return isinstance(label, str), label


def plain(value: Any) -> Any:
    """Turn a NumPy scalar into the Python one."""
    return value.item() if isinstance(value, np.generic) else value
