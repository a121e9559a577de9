"""Reading a user's frame or array, one numeric column at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.errors import InputError, list_some

Floats = NDArray[np.float64]

FEW_NUMBERS = 10  # more different numbers than this are measurements, and not the names of categories


def in_pandas(data: Any) -> Any:
    """Return a frame or column of polars, Arrow or the like as one of pandas. Other input is returned as it is."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    try:
        wrapped = nw.from_native(data, pass_through=True, allow_series=True)
        if isinstance(wrapped, nw.LazyFrame):
            raise InputError("The table is a query that has not been run. Pass its result, as from collect().")
        if wrapped is data and hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__"):
            wrapped = nw.from_arrow(data, backend="pyarrow")
        return wrapped.to_pandas() if isinstance(wrapped, nw.DataFrame | nw.Series) else data
    except nw.exceptions.DuplicateError as error:
        raise InputError("More than one column has the same name. Give each its own name.") from error
    except ImportError as error:
        raise InputError(f"Reading a {type(data).__name__} needs pyarrow. Run: pip install pyarrow") from error


def as_frame(X: Any, needed: Collection[str] | None = None) -> pd.DataFrame:
    """Return X as a frame with text names. An array's columns are called x0, x1, and so on.

    No name may repeat, or none of the `needed` ones if they are given.
    """
    if not isinstance(X := in_pandas(X), pd.DataFrame):
        try:
            values = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
        except ValueError as error:
            raise InputError("The rows of X differ in length. Pass a DataFrame or a 2-D array.") from error
        if values.ndim != 2:
            raise InputError(f"X has {values.ndim} dimensions. Pass a DataFrame or a 2-D array, a row a case.")
        names = getattr(X, "columns", [f"x{j}" for j in range(values.shape[1])])
        X = pd.DataFrame(values, columns=list(names), copy=False)
    names = [str(name) for name in X.columns]
    refuse_repeats(name for name in names if needed is None or name in needed)
    unordered = [k for k, dtype in enumerate(X.dtypes) if _has_false_order(dtype)]
    if unordered or names != list(X.columns):
        X = X.copy(deep=False)
        X.columns = names
        for k in unordered:
            X.isetitem(k, X.iloc[:, k].cat.as_unordered())
    return X


def refuse_repeats(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {list_some(repeated)}. Rename them, or leave them out.")


def refuse_bytes(values: Iterable[Any], what: str) -> None:
    for value in values:
        if isinstance(value, bytes):
            raise InputError(
                f"{what} holds bytes, such as {value[:40]!r}. Make them text, with .str.decode('utf-8') "
                "or by giving the reader an encoding, as in read_sas(path, encoding='utf-8')."
            )


def _has_false_order(dtype: Any) -> bool:
    """Stata's reader orders 18, 19, ... and "Refused" by their codes, though the label is no step of the scale."""
    if not (isinstance(dtype, pd.CategoricalDtype) and dtype.ordered):
        return False
    texts = pd.Series([level for level in dtype.categories if isinstance(level, str)], dtype=object)
    numerals = pd.to_numeric(texts, errors="coerce").count()
    return 0 < len(texts) < len(dtype.categories) or (numerals > FEW_NUMBERS and not texts.str.contains(r"\d").all())


def as_rows(X: Any) -> Any:
    """Return a table of any library, or one row as a dict or a Series by name, as a frame. An array stays as it is."""
    if isinstance(X, pd.Series) and all(isinstance(name, str) for name in X.index):
        return pd.DataFrame([dict(zip(X.index, X.array, strict=True))], index=[0 if X.name is None else X.name])
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):
        columns = {name: in_pandas(values) for name, values in X.items()}
        return pd.DataFrame([columns] if all(np.ndim(value) == 0 for value in columns.values()) else columns)
    return in_pandas(X)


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
    if isinstance(values := in_pandas(values), pd.Categorical):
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
    if values.dtype.kind in "OS":
        refuse_bytes(values.tolist(), what)
    return values.cat.as_unordered() if _has_false_order(values.dtype) else values


def sort_key(label: Any) -> tuple[bool, Any]:
    """Order labels with numbers before text."""
    return isinstance(label, str), label


def plain(value: Any) -> Any:
    """Turn a NumPy scalar into the Python one."""
    return value.item() if isinstance(value, np.generic) else value
