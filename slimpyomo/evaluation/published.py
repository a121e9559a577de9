"""Typing in a card from a paper, so that it reads a raw table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from slimpyomo.cards.card import checked_names
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import integer, number
from slimpyomo.data.column_options import by_column
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import category_key, spelling
from slimpyomo.data.typed_lines import read_bands, read_line
from slimpyomo.errors import InputError

_TABLE_TOLERANCE = 0.01


def published_card(
    points: Mapping[Any, Any],
    *,
    intercept: float | None = None,
    scale: float = 1.0,
    above: float | None = None,
    risks: Mapping[float, float] | None = None,
    classes: tuple[Any, Any] = (0, 1),
    numeric: Iterable[str] = (),
    missing: str = "error",
    ordered: Mapping[str, Sequence[Any]] | None = None,
    special: Mapping[str, Any] | None = None,
) -> Scorecard:
    """Return a card from its printed lines, for `evaluate`. Give one of `intercept`, `above` and `risks`.

    Parameters
    ----------
    points : mapping
        By line: a test such as "age >= 75", "65 <= age < 75", "sex = F", "ward in {A, B}" or "bmi is missing"; a
        `Cut`; or a 0/1 column. Or by column, the points of its bands: ``{"age": {"under 65": 0, "65 or more": 2}}``.
    intercept, scale : float
        For a card whose risk is ``logistic(scale * (total + intercept))``.
    above : float
        For a card that gives no risks, and predicts positive where the total is above this.
    risks : mapping
        For a card printed with the risk at each total. The nearest logistic curve stands in for the table,
        and must be within one percentage point of it.
    classes : tuple
        The negative label, then the positive one.
    numeric : list of str
        The columns whose points count for each unit.
    missing : {"error", "zero"}
        What a missing value does to a test, in a column that has no line for it.
    ordered, special : mapping, optional
        As in `Binarizer`.

    Returns
    -------
    Scorecard
        It reads raw columns, and has no counts of training rows.

    Examples
    --------
    >>> from slimpyomo.evaluation import published_card
    >>> card = published_card({"age >= 65": 2, "smoking = current": 1}, above=1)
    >>> card.total({"age": 70, "smoking": "never"}).tolist()
    [2.0]
    """
    if [intercept, above, risks].count(None) != 2 or (scale != 1 and intercept is None):
        raise InputError("Say what a total means in one way: intercept (with scale), above, or risks.")
    if not isinstance(points, Mapping):
        raise InputError(f"points must map lines to points, such as {{'age >= 75': 2}}, not {points!r}.")
    lines = [line for key, value in points.items() for line in _lines(key, value, ordered)]
    typed = [line for line, _ in lines if isinstance(line, Cut)]
    columns = tuple(cut.column for cut in typed)
    orders, codes = by_column(ordered, columns, "ordered"), by_column(special, columns, "special")
    totals: dict[str, int] = {}
    cuts: dict[str, Cut] = {}
    for line, value in lines:
        if isinstance(line, Cut):
            beside = [cut for cut in typed if cut.column == line.column]
            line = _settled(line, beside, missing, orders.get(line.column, ()), codes.get(line.column, ()))
            cuts[str(line)] = line
        totals[str(line)] = totals.get(str(line), 0) + value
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


def _lines(key: Any, value: Any, ordered: Any) -> list[tuple[Cut | str, int]]:
    if not isinstance(value, Mapping):
        line = key if isinstance(key, Cut) else read_line(str(key)) or str(key)
        return [(line, integer(value, f"The points of {str(key)!r}"))]
    bands = {label: integer(points, f"The points of {label!r}") for label, points in value.items()}
    return [*read_bands(str(key), bands, ordered.get(key, ()) if isinstance(ordered, Mapping) else ())]


def _settled(cut: Cut, beside: list[Cut], missing: str, order: tuple[Any, ...], codes: tuple[Any, ...]) -> Cut:
    """Give a line what holds for its whole column: its gaps, its codes, its order, and whether it holds text."""
    if not cut.compares:
        return replace(cut, if_missing=missing)
    codes = tuple(dict.fromkeys([*codes, *(code for other in beside for code in other.special)]))
    cut = replace(cut, special=codes, if_missing=missing if all(other.compares for other in beside) else "zero")
    if cut.is_threshold and order:
        spelt = {category_key(level): level for level in order}
        return replace(cut, value=spelt.get(category_key(cut.value), cut.value), order=order)
    if cut.is_threshold and cut.reads_text and not cut.levels:
        raise InputError(f"Cannot read the line {str(cut)!r}. Compare with a number, or list the levels in ordered=.")
    holds_text = any(other.reads_text and not replace(other, special=codes).tests_a_code for other in beside)
    if holds_text and not (cut.is_threshold or cut.tests_a_code):
        words = list(map(spelling, cut.values))
        return replace(cut, value=words if isinstance(cut.value, tuple) else words[0])
    return cut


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
        raise InputError(
            f"A card's risks follow a logistic curve, and the nearest is up to {off:.1%} from these, so its "
            "calibration would not be theirs. Leave risks out, and set the evaluation's calibration_table beside them."
        )
    return float(slope), float(offset / slope)
