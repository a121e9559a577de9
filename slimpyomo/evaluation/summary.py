"""The training table, described for the report."""

import numpy as np
import pandas as pd

from slimpyomo.cards.card import Card
from slimpyomo.cards.layout import Grid
from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import Flags, RawColumn, spelling
from slimpyomo.evaluation.sample import categories

_MOST_COLUMNS, _MOST_CATEGORIES = 60, 3
_FEWEST_ROWS_TO_NAME = 5  # a rarer value may identify a person


def describe_columns(frame: pd.DataFrame, positive: Flags, card: Card) -> list[Grid | str]:
    """Summarize each column by outcome, the card's own first."""
    used, coded = card.inputs, {cut.column for cut in card.cuts.values() if cut.known}
    names = sorted(frame.columns, key=lambda name: name not in used)
    shown = names[: max(_MOST_COLUMNS, len(used))]
    rows = []
    for name in shown:
        column = RawColumn(name, frame[name])
        first, *others = _describe(column, positive, name in coded)
        missing = f"{column.missing.sum():,} ({column.missing.mean():.1%})" if column.missing.any() else "0"
        rows += [[name, "yes" if name in used else "", *first, missing], *(["", "", *line, ""] for line in others)]
    header = ["Column", "On card", "Summary", *(f"Outcome {label!r}" for label in card.classes), "Missing"]
    rest = [f"{len(names) - len(shown):,} more columns are not shown."] if len(names) > len(shown) else []
    return [Grid(header, rows, labels=3), *rest]


def _describe(column: RawColumn, positive: Flags, is_coded: bool) -> list[list[str]]:
    known = ~column.missing
    sides = [known & ~positive, known & positive]
    numbers = column.readable_numbers
    if not is_coded and np.isfinite(numbers[known]).all() and len(np.unique(numbers[known])) > 2:
        return [["median (quartiles)", *(_quartiles(numbers[side]) for side in sides)]]
    codes, names = pd.factorize(categories(column))
    counts = np.bincount(codes[known], minlength=len(names))
    common = [k for k in np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES] if counts[k] >= _FEWEST_ROWS_TO_NAME]
    levels = [(spelling(names[k]), codes == k) for k in common]
    if others := int(np.count_nonzero(counts)) - len(common):
        levels.append((f"({others:,} {'other ' * bool(common)}value{'s' * (others > 1)})", ~np.isin(codes, common)))
    lines = [[label, *(f"{rows[side].mean():.1%}" if side.any() else "" for side in sides)] for label, rows in levels]
    return lines or [["(no values)", "", ""]]


def _quartiles(values: Floats) -> str:
    if not len(values):
        return ""
    low, median, high = (
        np.format_float_positional(value, 4, fractional=False, trim="-") if abs(value) < 1e4 else f"{value:,.0f}"
        for value in np.quantile(values, [0.25, 0.5, 0.75])
    )
    return f"{median} ({low} to {high})"
