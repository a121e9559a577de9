"""Why a row scores as high as it does."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.cards.bins import Bin
from slimpyomo.cards.columns import Column
from slimpyomo.cards.protocols import Points
from slimpyomo.data.checks import integer
from slimpyomo.data.columns import Floats
from slimpyomo.data.line_names import label_of, with_gaps
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError


def by_line(card: Points, lines: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return what each possible reason adds to each row, given the value of each line."""
    added, labels = {}, {name: with_gaps(label_of(name, card.cuts), card.cuts.get(name)) for name in card.points}
    if card.kind == "list":
        undecided: Any = 1
        for name, points in sorted(card.points.items(), key=lambda entry: -abs(entry[1])):
            added[labels[name]], undecided = points * lines[name] * undecided, undecided * (1 - lines[name])
        return added
    for name, points in card.points.items():
        if points < 0 and name not in card.numeric:
            added[f"not ({labels[name]})"] = -points * (1 - lines[name])
        else:
            added[labels[name]] = points * lines[name]
    return added


def rank_reasons(added: Mapping[str, Floats], index: pd.Index, top: int) -> pd.DataFrame:
    """Name each row's largest additions to its total. Equal ones keep the card's order."""
    top = integer(top, "top", 1, 1000)
    names = np.array([*added, *[None] * top], dtype=object)
    points = np.column_stack([*added.values(), np.zeros((len(index), top))])
    order = np.argsort(-points, axis=1, kind="stable")[:, :top]
    largest = np.take_along_axis(points, order, axis=1)
    columns = {}
    for k in range(top):
        adds = largest[:, k] > 0
        columns[f"reason_{k + 1}"] = np.where(adds, names[order[:, k]], np.array(None))
        columns[f"points_{k + 1}"] = np.where(adds, largest[:, k], np.nan)
    return pd.DataFrame(columns, index=index)


class Reason(NamedTuple):
    """What a column holds against a row."""

    key: str  # such as "income is under 90"
    text: str  # the lender's words, or else the key
    code: str | None
    points: float  # above the column's best bin. For a column that counts by the unit, they depend on the row.


def reasons_of(column: Column, codes: Mapping[str, tuple[str, str]]) -> list[Reason]:
    """Return the reason for each of a column's `tests_in_turn`. A bin's own wording comes before its column's."""

    def reason(one: Bin) -> Reason:
        key = f"{column.name} is {_in_words(column, one)}"
        code, text = codes.get(key) or codes.get(column.name) or (None, "")
        return Reason(key, text or key, code, one.points - column.least_points)

    return list(map(reason, column.tests_in_turn))


def _in_words(column: Column, one: Bin) -> str:
    if column.per_unit:
        return (("no", "yes") if column.is_yes_or_no else ("low", "high"))[column.per_unit > 0]
    alike = [other for other in column.all_bins if (other.kind, other.met) == (one.kind, one.met)]
    printed = alike[0] if len(alike) == 1 else next((other for other in alike if other.tests == one.tests), one)
    return {"any value": "given", "any other": "another value"}.get(printed.label, printed.label)


def by_column(card: Points, frame: pd.DataFrame, added: pd.DataFrame, top: int) -> pd.DataFrame:
    """Rank the columns by the points above their best bin, given what each has `added` to each row."""
    lost = {name: added[name].to_numpy() - column.least_points for name, column in card._columns.items()}
    ranked = rank_reasons(lost, frame.index, top)
    texts, codes = np.full((2, top, len(frame)), None, dtype=object)
    named = [ranked[f"reason_{k + 1}"].to_numpy(object) for k in range(top)]
    for name, column in card._columns.items():
        own = np.array([reason[1:3] for reason in reasons_of(column, card.reason_codes)], dtype=object)
        places = column.place_in_turn(RawColumn(name, frame[name]))
        for k in range(top):
            rows = np.flatnonzero(named[k] == name)
            texts[k, rows], codes[k, rows] = own[places[rows]].T
    parts: dict[str, Any] = {}
    for k in range(top):
        parts |= {
            f"reason_{k + 1}": texts[k],
            f"points_{k + 1}": ranked[f"points_{k + 1}"].to_numpy(),
            f"column_{k + 1}": named[k],
        }
        parts |= {f"code_{k + 1}": codes[k]} if card.reason_codes else {}
    return pd.DataFrame(parts, index=frame.index)


def checked_codes(codes: Any) -> dict[str, tuple[str, str]]:
    """A code may come alone, or with its wording."""
    if not isinstance(codes, Mapping):
        raise InputError(f"Reason codes must map columns to a code, or to a code and its wording, not {codes!r}.")
    checked = {}
    for name, given in codes.items():
        code, *text = given if isinstance(given, list | tuple) and given else [given]
        if (
            not isinstance(code, str | int)
            or code == ""
            or len(text) > 1
            or not all(isinstance(one, str) for one in text)
        ):
            raise InputError(f"The reason for {name!r} must be a code, or a code and its wording, not {given!r}.")
        checked[str(name)] = str(code), "".join(text)
    return checked
