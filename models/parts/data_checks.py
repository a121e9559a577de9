"""Refusing data that a factory cannot take, with the name of one that can."""

from typing import Any

from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError

# How a Dataset gets each kind of outcome, and what fits it.
_OUTCOMES = {
    "two labels": ("two labels", "that, or riskslim_mip"),
    "times": ("a y with two columns, the event and its time", "that, or survival_mip"),
    "grades": ("a Dataset with grades=[...], from low to high", "that, or ordinal_mip"),
}


def require_dataset(data: Any, outcome: str = "two labels", may_have_strata: bool = False) -> Dataset:
    """Refuse data with another kind of outcome, or with strata that would be ignored."""
    if not isinstance(data, Dataset):
        raise InputError(f"data must be a Dataset, not {type(data).__name__}. Wrap it: sp.Dataset(X, y).")
    held = "times" if data.time is not None else "grades" if data.rank is not None else "two labels"
    if held != outcome:
        raise InputError(
            f"This needs {_OUTCOMES[outcome][0]}, but the data's y holds {held}. Use {_OUTCOMES[held][1]}."
        )
    if data.strata and not may_have_strata:
        raise InputError(
            "The data has strata, and only riskslim_mip and likert_minlp with scale='free' give each an intercept. "
            "Use one of those, or leave strata out."
        )
    return data


def require_features(data: Dataset, fits: Any, kind: str, remedy: str) -> None:
    """Name the first feature for whose values `fits` is not true throughout."""
    for feature, column in zip(data.features, data.merged.X.T, strict=True):
        if not (good := fits(column)).all():
            raise InputError(
                f"Feature {feature!r} holds {column[good.argmin()]:g}, but this model needs {kind}. {remedy}"
            )


def require_conditions(data: Dataset, remedy: str) -> None:
    require_features(require_dataset(data), lambda x: (x == 0) | (x == 1), "0 or 1", remedy)
