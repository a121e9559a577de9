"""Typing in a card from a paper, so that it reads a raw table."""

import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from slimpyomo.cards.card import checked_names
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import number, whole_number
from slimpyomo.data.cuts import Cut, parse_line
from slimpyomo.data.raw import NUMBER
from slimpyomo.errors import InputError

_COLUMN = re.compile(r"(.+?)(\s*(>|<|!?=)| is (not )?missing$)")
_RANGE = re.compile(rf"(?P<low>{NUMBER.pattern})\s*(?P<test><=?)\s*(?P<rest>.+<.+)")
_SIGNS = str.maketrans({"\u2264": "<=", "\u2265": ">=", "\u2260": "!="})
_TABLE_TOLERANCE = 0.01


def published_card(
    points: Mapping[str, int],
    *,
    intercept: float | None = None,
    scale: float = 1.0,
    above: float | None = None,
    risks: Mapping[float, float] | None = None,
    classes: tuple[Any, Any] = (0, 1),
    numeric: Iterable[str] = (),
    missing: str = "error",
) -> Scorecard:
    """Return a card from its printed lines, for `evaluate`. Give one of `intercept`, `above` and `risks`.

    Parameters
    ----------
    points : mapping
        By line: a test such as "age >= 75", "65 <= age < 75", "sex = F" or "bmi is missing", or a 0/1 column.
    intercept, scale : float
        For a card whose risk is ``logistic(scale * (total + intercept))``.
    above : float
        For a card that gives no risks, and predicts positive where the total is above this.
    risks : mapping
        For a card printed with the risk at each total. The nearest logistic curve stands in for the table,
        with a warning if it is more than one percentage point away.
    classes : tuple
        The negative label, then the positive one.
    numeric : list of str
        The columns whose points count for each unit.
    missing : {"error", "zero"}
        What a missing value does to a test.
    """
    if [intercept, above, risks].count(None) != 2 or (scale != 1 and intercept is None):
        raise InputError("Say what a total means in one way: intercept (with scale), above, or risks.")
    if not isinstance(points, Mapping):
        raise InputError(f"points must map lines to points, such as {{'age >= 75': 2}}, not {points!r}.")
    totals: dict[str, int] = {}
    cuts: dict[str, Cut] = {}
    for line, value in points.items():
        value, steps = whole_number(value, f"The points of {line!r}"), _steps(str(line).translate(_SIGNS).strip())
        cuts |= {str(cut): replace(cut, if_missing=missing) for cut, _ in steps}
        for name, sign in [(str(cut), sign) for cut, sign in steps] or [(str(line), 1)]:
            totals[name] = totals.get(name, 0) + sign * value
    if risks is not None:
        scale, intercept = _curve(risks)
    return Scorecard(
        totals,
        -number(above, "above") if intercept is None else intercept,
        scale=scale,
        kind="score" if intercept is None else "risk",
        classes=classes,
        numeric=checked_names(numeric, "numeric"),
        cuts=cuts,
    )


def _steps(line: str) -> list[tuple[Cut, int]]:
    """Return the cuts that add up to a line, with their signs: a range is a step up and a step down."""
    bounded = _RANGE.fullmatch(line)
    test = bounded["rest"] if bounded else line
    if not (named := _COLUMN.match(test)):
        return []
    cut = parse_line(test, [named[1]])
    if cut is None or (isinstance(cut.value, str) and cut.value[0] in "<>="):
        raise InputError(f"Cannot read the line {line!r}. Write it like 'age >= 75', '65 <= age < 75' or 'sex = F'.")
    if not bounded:
        return [(cut, 1)]
    if cut.test[0] != "<" or not isinstance(cut.value, float) or cut.value < float(bounded["low"]):
        raise InputError(f"The range {line!r} must run from a lower number to a higher one.")
    return [(Cut(cut.column, bounded["test"].replace("<", ">"), float(bounded["low"])), 1), (cut.opposite(), -1)]


def _curve(risks: Mapping[float, float]) -> tuple[float, float]:
    """Return the scale and the intercept of the least-squares line through the table's log-odds."""
    if not isinstance(risks, Mapping):
        raise InputError(f"risks must map totals to risks, such as {{0: 0.02, 1: 0.05}}, not {risks!r}.")
    totals = np.array([number(total, "Each total in risks") for total in risks])
    stated = np.array([number(risk, "Each risk", 0, 1) for risk in risks.values()])
    inner = (stated > 0) & (stated < 1)
    slope, offset = np.polyfit(totals[inner], logit(stated[inner]), 1) if inner.sum() > 1 else (0.0, 0.0)
    if slope < 1e-9:
        raise InputError("risks must rise with the total, and hold two or more strictly between 0 and 1.")
    if (off := np.abs(expit(slope * totals + offset) - stated).max()) > _TABLE_TOLERANCE:
        message = f"The nearest logistic curve is up to {off:.1%} from these risks, and calibration is measured on it."
        warnings.warn(message, stacklevel=3)
    return float(slope), float(offset / slope)
