"""Checks on the numbers that users pass as options."""

import math
from numbers import Real
from typing import Any

from slimpyomo.errors import InputError


def number(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """Return a finite number in [low, high]."""
    if hasattr(value, "is_parameter_type"):
        raise InputError(f"{name} is read just once, so it cannot follow a Pyomo component. Pass pyo.value() of it.")
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not low <= float(value) <= high:
        wanted = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be {wanted}, not {value!r}.")
    return float(value)


def positive_number(value: Any, name: str) -> float:
    if number(value, name) <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}.")
    return float(value)


def integer(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> int:
    if not number(value, name, low, high).is_integer():
        raise InputError(f"{name} must be an integer, not {value!r}.")
    return int(value)


def bin_share(value: Any, name: str) -> float:
    if (share := number(value, name, 0, 1)) > 0.5:
        raise InputError(f"{name} is {share:g}, but no column has two bins of more than half the rows. Try 0.05.")
    return share
