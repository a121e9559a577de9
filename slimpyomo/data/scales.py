"""Questionnaire answers: their ordered scales, and the nested steps that they are coded as."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.column_options import as_names
from slimpyomo.data.columns import Floats, plain, refuse_repeats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import RawColumn, spelling
from slimpyomo.errors import InputError, suggest

Levels = Sequence[Any] | Mapping[str, Sequence[Any]] | None

MOST_LEVELS = 21
_USUAL_CODES = (7, 8, 9)  # for "refused" and "do not know"


def step_cuts(answers: pd.DataFrame, levels: Levels, reverse: Iterable[str] | str, if_missing: str) -> dict[str, Cut]:
    """Return a step for each answer above a question's lowest, or below its highest if it is reversed."""
    refuse_repeats(answers.columns)
    reversed_ones = as_names(reverse)
    for what, names in (("reverse", reversed_ones), ("levels", levels if isinstance(levels, Mapping) else ())):
        for name in names:
            if name not in answers.columns:
                raise InputError(f"{what} names {name!r}, which is not a question. {suggest(name, answers.columns)}")
    cuts: dict[str, Cut] = {}
    for question, column in answers.items():
        scale = _scale(RawColumn(question, column), levels.get(question) if isinstance(levels, Mapping) else levels)
        test, steps = ("<=", scale[-2::-1]) if question in reversed_ones else (">=", scale[1:])
        cuts |= {
            f"{question}{test}{spelling(step)}": Cut(question, test, step, if_missing, scale=scale) for step in steps
        }
    if not cuts:
        raise InputError("Everyone gave the same answers, so no question can get points. Check the columns.")
    return cuts


def holds_answers(column: RawColumn, levels: Sequence[Any] | None) -> bool:
    """Say whether a column's values could be those of a question with these levels, or with any."""
    if levels is None and getattr(column.series.dtype, "ordered", False):
        return True
    if levels is not None:
        return not isinstance(levels, list | tuple) or bool((column.is_among(levels) | column.missing).all())
    numbers = column.readable_numbers[~column.missing]
    return bool((numbers == np.round(numbers)).all() and (not len(numbers) or np.ptp(numbers) < MOST_LEVELS))


def steps_of(answers: pd.DataFrame, cuts: Mapping[str, Cut]) -> pd.DataFrame:
    columns = {question: RawColumn(question, column) for question, column in answers.items()}
    return pd.DataFrame({name: cut.holds(columns[cut.column]) for name, cut in cuts.items()})


def _scale(column: RawColumn, declared: Sequence[Any] | None) -> tuple[Any, ...]:
    """Take the declared levels, or an ordered categorical's, or the integers that the answers span."""
    dtype = column.series.dtype
    if declared is None and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        declared = dtype.categories.tolist()
    if declared is not None:
        if (
            isinstance(declared, str | set)
            or not isinstance(declared, Iterable)
            or not 2 <= len(declared) <= MOST_LEVELS
        ):
            raise InputError(f"The levels of {column.name!r} must list 2 to {MOST_LEVELS} answers, from low to high.")
        return tuple(map(plain, declared))
    numbers = column.readable_numbers
    if column.missing.all():
        return ()
    odd = ~column.missing & ~(np.isfinite(numbers) & (numbers == np.round(numbers)))
    if not odd.any() and np.nanmax(numbers) - np.nanmin(numbers) >= MOST_LEVELS:
        distance = np.abs(numbers - np.nanmedian(numbers))
        odd = distance == np.nanmax(distance)
    if odd.any():
        raise InputError(
            f"Question {column.name!r} has the answer {plain(column.series.iloc[int(odd.argmax())])!r} in row "
            f"{column.first_row(odd)}, which is outside any scale of up to {MOST_LEVELS} integers. "
            "Recode it, leave the column out, or declare the question's levels in order."
        )
    _refuse_codes(column, numbers)
    return tuple(range(int(np.nanmin(numbers)), int(np.nanmax(numbers)) + 1))


def _refuse_codes(column: RawColumn, numbers: Floats) -> None:
    """Stop at a usual code, or a negative answer, that two or more unused answers set apart from the rest."""
    given = np.unique(numbers[~column.missing])
    for k in np.flatnonzero(np.diff(given) > 2) + 1:
        below, above = given[:k], given[k:]
        strays = above if np.isin(above, _USUAL_CODES).all() else below if below.max() < 0 <= above.min() else given[:0]
        if len(strays) and len(strays) < len(given) - 1:
            raise InputError(
                f"Question {column.name!r} has the answer {strays[0]:g} in row "
                f"{column.first_row(numbers == strays[0])}, far from the others. If it is a code for no answer, "
                "make it a missing value. Otherwise declare the question's levels."
            )
