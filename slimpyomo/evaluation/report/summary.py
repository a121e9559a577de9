"""A table of characteristics: the rows as they were given, before any step of a pipeline."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from slimpyomo.cards.card import Card
from slimpyomo.cards.layout import Grid, counted
from slimpyomo.data.columns import Floats, as_frame
from slimpyomo.data.raw import Flags, RawColumn, categories, spelling
from slimpyomo.evaluation.scoring import Evaluation

_MOST_COLUMNS, _MOST_CATEGORIES, _MOST_SIDES = 60, 3, 3
_FEWEST_ROWS_TO_NAME = 5  # a rarer value may identify a person


def describe_card_alone(card: Card) -> list[Grid | str]:
    rows = [["Rows", f"{sum(band.rows for band in card.bands):,}"]] if card.bands else []
    return [
        Grid([], [["Outcome", card._outcome.contrast], *rows], 2),
        "The training table was not given, so its columns are not described.",
    ]


def describe_data(evaluation: Evaluation, raw_names: Mapping[str, str]) -> list[Grid | str]:
    """`raw_names` has the table's name for each column that the report's card reads."""
    card, rows, frame = evaluation.cards[0], evaluation.predictions, as_frame(evaluation._table, needed=())
    if not hasattr(evaluation._table, "columns") and frame.shape[1] == len(card.columns or card.inputs):
        frame = frame.set_axis(list(card.columns or card.inputs), axis=1)
    coded = {raw_names.get(cut.column, "") for cut in card.cuts.values() if cut.known}
    outcome, used = card._outcome, set(raw_names.values())
    place, weight = rows.iloc[:, 0].to_numpy(np.int64), rows["weight"]
    counts = np.bincount(place, minlength=len(card.classes))
    facts = [["Outcome", outcome.contrast], ["Rows", f"{len(frame):,}"]]
    having = {"with the outcome": counts[1]}
    if not outcome.has_events:
        having = {f"of the grade {grade!r}": count for grade, count in zip(card.classes, counts, strict=True)}
    facts += [[f"Rows {words}", f"{count:,} ({count / len(frame):.1%})"] for words, count in having.items()]
    scarce, count = f"Rows of the {'rarer' if len(counts) == 2 else 'rarest'} class", counts.min()
    if outcome.has_times:
        facts.append(["Time followed", f"{_quartiles(rows['time'].to_numpy())}: the median, and the quartiles"])
        scarce, count = "Events", counts[1]
    facts.append(["Columns", f"{frame.shape[1]:,}, of which the card uses {len(used)}"])
    facts.append([f"{scarce} per column", f"{count / frame.shape[1]:,.1f}"])
    if (weight != 1).any():
        share = f"; weighted, {np.average(place, weights=weight):.1%} have the outcome" if outcome.has_events else ""
        facts.append(["Weights", f"{weight.min():g} to {weight.max():g}{share}"])
    competes = rows["competing"].to_numpy() if "competing" in rows else np.zeros(len(rows), np.bool_)
    sides = {f"Outcome {label!r}": (place == k) & ~competes for k, label in enumerate(card.classes)}
    sides |= {"Competing event": competes} if competes.any() else {}
    return [
        Grid([], facts, 2),
        *_describe_columns(frame, sides if len(sides) <= _MOST_SIDES else {"All rows": place >= 0}, used, coded),
    ]


def _describe_columns(
    frame: pd.DataFrame, sides: dict[str, Flags], used: Collection[str], coded: Collection[str]
) -> list[Grid | str]:
    """Summarize each column by outcome, the card's own first."""
    names = sorted(frame.columns.drop_duplicates(keep=False), key=lambda name: name not in used)
    shown = names[: max(_MOST_COLUMNS, len(used))]
    rows = []
    for name in shown:
        column = RawColumn(name, frame[name])
        first, *others = _describe(column, list(sides.values()), name in coded)
        missing = f"{column.missing.sum():,} ({column.missing.mean():.1%})" if column.missing.any() else "0"
        rows += [[name, "yes" if name in used else "", *first, missing], *(["", "", *line, ""] for line in others)]
    header = ["Column", "On card", "Summary", *sides, "Missing"]
    rest = [f"{len(names) - len(shown):,} more columns are not shown."] if len(names) > len(shown) else []
    return [Grid(header, rows, labels=3), *rest]


def _describe(column: RawColumn, sides: list[Flags], is_coded: bool) -> list[list[str]]:
    known = ~column.missing
    sides = [known & side for side in sides]
    numbers = column.readable_numbers
    if not is_coded and np.isfinite(numbers[known]).all() and len(np.unique(numbers[known])) > 2:
        return [["median (quartiles)", *(_quartiles(numbers[side]) for side in sides)]]
    codes, names = pd.factorize(categories(column))
    counts = np.bincount(codes[known], minlength=len(names))
    common = [k for k in np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES] if counts[k] >= _FEWEST_ROWS_TO_NAME]
    levels = [(spelling(names[k]), codes == k) for k in common]
    if others := int(np.count_nonzero(counts)) - len(common):
        levels.append((f"({counted(others, 'other value' if common else 'value')})", ~np.isin(codes, common)))
    lines = [[label, *(f"{rows[side].mean():.1%}" if side.any() else "" for side in sides)] for label, rows in levels]
    return lines or [["(no values)", *[""] * len(sides)]]


def _quartiles(values: Floats) -> str:
    if not len(values):
        return ""
    low, median, high = (
        np.format_float_positional(value, 4, fractional=False, trim="-") if abs(value) < 1e4 else f"{value:,.0f}"
        for value in np.quantile(values, [0.25, 0.5, 0.75])
    )
    return f"{median} ({low} to {high})"
