"""Why a row scores as high as it does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.cards.column_bands import bands_of, places_in_bands
from slimpyomo.cards.protocols import Points
from slimpyomo.data.checks import whole_number
from slimpyomo.data.columns import Floats
from slimpyomo.data.line_names import label_of
from slimpyomo.data.raw import RawColumn, spelling


def by_line(card: Points, lines: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return what each possible reason adds to each row, given the value of each line."""
    added, labels = {}, {name: label_of(name, card.cuts) for name in card.points}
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


def by_column(card: Points, lines: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return how far each column's points lie above those of its best band."""
    lost: dict[str, Any] = {column: -best_points(card, column) for column in card.inputs}
    for name, points in card.points.items():
        lost[card.cuts[name].column if name in card.cuts else name] += points * lines[name]
    return lost


def best_points(card: Points, column: str) -> float:
    """Return the fewest points that a column gives, among the bands that any training row was in.

    A number has no best value, so the better of its outer deciles stands in, or else zero.
    """
    cuts, counts, least = card._cuts_of(column), card.counts.get(column), 0.0
    if column in card.points and column not in card.cuts:
        values = (counts and counts.edges) or (0,) if column in card.numeric else (0, 1)
        least = min(card.points[column] * value for value in values)
    if cuts:
        bands, points = bands_of(list(cuts.values())), [card.points[name] for name in cuts]
        seen = [band for band in bands if counts and counts.bands.get(band.label, (0,))[0]] or bands
        least += min(float(np.dot(points, band.met)) for band in seen)
    return least


def in_a_notice(card: Points, column: RawColumn) -> NDArray[np.object_]:
    """Say, for each row, what the column holds: its band if it is cut by size, and else its own value."""
    cuts, counts = list(card._cuts_of(column.name).values()), card.counts.get(column.name)
    if column.name in card.numeric:
        labels, place = ["high" if card.points[column.name] > 0 else "low"], np.zeros(len(column.series), np.intp)
    elif not cuts or {value for cut in cuts for value in cut.known} == {0, 1}:
        labels, place = ["no", "yes", "missing"], np.where(column.missing, 2, column.readable_numbers != 0)
    elif any(cut.is_threshold for cut in cuts) or not any(cut.compares for cut in cuts):
        labels, place = places_in_bands(cuts, column, bool(counts and counts.is_whole))
        labels = ["given" if label == "any value" else label for label in labels]
    else:
        labels, place = [*map(spelling, column.levels[1]), "missing"], np.where(column.missing, -1, column.levels[0])
    return np.array([f"{column.name} is {label}" for label in labels], dtype=object)[place]


def rank_reasons(
    added: Mapping[str, Floats], index: pd.Index, top: int, words: Mapping[str, NDArray[np.object_]] | None = None
) -> pd.DataFrame:
    """Name each row's largest additions to its total. Equal ones keep the card's order.

    With `words` for each column and row, those are the reasons, and the column is named beside them.
    """
    top = whole_number(top, "top", 1, 1000)
    names = np.array([*added, *[None] * top], dtype=object)
    points = np.column_stack([*added.values(), np.zeros((len(index), top))])
    order = np.argsort(-points, axis=1, kind="stable")[:, :top]
    largest = np.take_along_axis(points, order, axis=1)
    columns = {}
    for k in range(top):
        adds = largest[:, k] > 0
        columns[f"reason_{k + 1}"] = reasons = np.where(adds, names[order[:, k]], np.array(None))
        columns[f"points_{k + 1}"] = np.where(adds, largest[:, k], np.nan)
        if words is not None:
            columns[f"column_{k + 1}"] = reasons.copy()
            for place, name in enumerate(added):
                np.copyto(reasons, words[name], where=adds & (order[:, k] == place))
    return pd.DataFrame(columns, index=index)
