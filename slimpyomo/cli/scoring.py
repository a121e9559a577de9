"""Reading a file's rows, and their outcomes, for a card that is already fitted."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.cards.card import Card, as_labels
from slimpyomo.cli.number_formats import values_of
from slimpyomo.cli.tables import Sheet, find_column, read_table
from slimpyomo.cli.training import refuse_missing_target
from slimpyomo.data.cuts import Cut
from slimpyomo.data.outcomes import fill_unweighted
from slimpyomo.data.raw import RawColumn, as_number, category_key
from slimpyomo.errors import InputError, list_some


class Cohort(NamedTuple):
    X: pd.DataFrame
    y: Any
    weights: Any
    groups: pd.Series | None


def read_rows(
    card: Card, path: Path, options: argparse.Namespace, also: tuple[str, ...] = ()
) -> tuple[Sheet, pd.DataFrame]:
    """Return the file as it is, and the card's columns under the card's names."""
    cuts = [card.cuts.get(line) or Cut(line, ">", 0) for line in card.features]
    sheet = read_table(path, [*card.inputs, *also], sheet=options.sheet, encoding=options.encoding, verbatim=True)
    found = {name: find_column(name, sheet.cells.columns, "The card needs") for name in card.inputs}
    numbers = {found[cut.column] for cut in cuts if cut.compares and not cut.reads_text}
    values = values_of(sheet, set(found.values()), options.decimal, text={*found.values()} - numbers, numbers=numbers)
    return sheet, pd.DataFrame({name: values[column] for name, column in found.items()}, index=sheet.cells.index)


def read_cohort(card: Card, path: Path, options: argparse.Namespace) -> Cohort:
    """The outcome's columns default to the names that the card holds. A report also gets the other predictors."""
    given = {
        "target": options.target or card.outcome,
        "weight": options.weight,
        "groups": getattr(options, "groups", None),
    }
    given["time"] = options.time or getattr(card, "time", None)
    if (card.kind == "survival") != (given["time"] is not None):
        raise InputError("--time is for a survival card, and this is none. Leave it out.")
    for option in (option for option, name in given.items() if name == ""):
        raise InputError(f"The card does not name its {option} column. Give it with --{option}.")
    sheet, X = read_rows(card, path, options, (given["target"],))
    found = {key: find_column(name, sheet.cells.columns, f"--{key} names") for key, name in given.items() if name}
    others = [name for name in card.columns if options.report and name in sheet.cells and name not in X]
    numbers = [found[option] for option in ("weight", "time") if option in found]
    values = values_of(sheet, {*found.values(), *others}, options.decimal, text=(), numbers=numbers)
    weights, time = (
        RawColumn(name, values[name]).numbers if (name := found.get(key)) else None for key in ("weight", "time")
    )
    y: Any = _in_the_cards_labels(fill_unweighted(values[found["target"]], weights), card)
    y = y if time is None else pd.concat([y, pd.Series(time, y.index, name=found["time"])], axis=1)
    return Cohort(X.join(values[others]), y, weights, values[found["groups"]] if "groups" in found else None)


def _in_the_cards_labels(series: pd.Series, card: Card) -> pd.Series:
    refuse_missing_target(column := RawColumn(series.name, series))
    codes, levels = column.levels
    places = np.zeros(len(levels), np.intp)
    for code in np.unique(codes):
        level = levels[code]
        matches = [
            category_key(one) == category_key(level) or as_number(one) == as_number(level) for one in card.classes
        ]
        if not any(matches):
            raise InputError(
                f"The target {column.name!r} has {level!r} in row {column.first_row(codes == code)}, "
                f"but the card knows {list_some(card.classes, 30)}. Use those."
            )
        places[code] = matches.index(True)
    return pd.Series(as_labels(card.classes)[places[codes]], series.index, name=series.name)
