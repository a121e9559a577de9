"""Finding what a label is called after `cross_val_predict` has recoded y.

For `predict_proba` and `decision_function` it fits on 0s and 1s, and tells the estimator nothing. `positive="bad"`
would then name no label, and `positive=1` might name the wrong one. Its own frame is the only record of the coding.
"""

import inspect
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import cross_val_predict

_CODE = inspect.unwrap(cross_val_predict).__code__


def codes_under_cross_val_predict() -> dict[Any, int]:
    """Return the code of each label, if the caller is cloning an estimator for a fold of `cross_val_predict`."""
    fold_maker = next((frame for frame in _stack(sys._getframe()) if frame.f_code in _CODE.co_consts), None)
    if fold_maker is None:
        return {}
    # With several workers, joblib asks for the later folds on a thread of its own.
    for frame in itertools.chain(*map(_stack, sys._current_frames().values())):
        if frame.f_code is _CODE and frame.f_locals.get("y") is fold_maker.f_locals.get("y"):
            return {
                label: code
                for code, label in enumerate(getattr(frame.f_locals.get("le"), "classes_", np.zeros(0)).tolist())
            }
    return {}


def _stack(frame: Any) -> Iterator[Any]:
    while frame is not None:
        yield frame
        frame = frame.f_back
