"""Reading X as scikit-learn expects of an estimator: its columns are noted in `fit`, and checked afterwards."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from slimpyomo.data.columns import as_frame, as_rows, in_pandas
from slimpyomo.errors import InputError


def training_frame(estimator: Any, X: Any) -> pd.DataFrame:
    """Return X as a frame, and note its columns on the estimator as scikit-learn asks."""
    frame = _checked_frame(X := in_pandas(X))
    if 0 in frame.shape:
        raise InputError(f"X has {len(frame)} rows and {frame.shape[1]} columns. It needs some of each.")
    estimator.n_features_in_ = frame.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
        estimator.feature_names_in_ = np.array(frame.columns, dtype=object)
    return frame


def named_frame(estimator: Any, X: Any, columns: tuple[str, ...]) -> pd.DataFrame:
    """Return new rows as a frame. An array must have the training columns, in order."""
    frame = _checked_frame(X := as_rows(X))
    positional = not hasattr(X, "columns") or not (hasattr(estimator, "feature_names_in_") or {*columns} & {*frame})
    if positional and frame.shape[1] != len(columns):
        raise InputError(
            f"X has {frame.shape[1]} features, but {type(estimator).__name__} is expecting {len(columns)} features "
            "as input. Pass the training columns in order, or a DataFrame with their names."
        )
    return frame.set_axis(list(columns), axis=1) if positional else frame


def _checked_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "columns"):
        return as_frame(X, needed=())  # whoever reads a column refuses its name if that repeats
    try:
        # NumPy would turn a list's numbers and gaps into text if any cell were text.
        dtype = object if isinstance(X, list | tuple) else None
        return as_frame(check_array(X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False))
    except ValueError as error:
        raise InputError(str(error)) from error
