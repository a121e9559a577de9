"""Reading a file's rows, and their outcomes, for a card that is already fitted."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from slimpyomo.cards.card import Card
from slimpyomo.cli.cohort import Cohort, measuring_columns
from slimpyomo.cli.number_formats import text_of, values_of
from slimpyomo.cli.tables import Sheet, find_column, read_table
from slimpyomo.cli.training import find_label, read_outcome_columns
from slimpyomo.data.cuts import Cut
from slimpyomo.data.kinds import refuse_lookalikes
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError
from slimpyomo.outcomes.formulas import as_labels


def read_rows(card: Card, path: Path, options: Namespace, also: tuple[str, ...] = ()) -> tuple[Sheet, pd.DataFrame]:
    """Return the file as it is, and the card's columns under the card's names."""
    sheet = read_table(path, [*card.inputs, *also], options)
    found = {name: find_column(name, sheet.cells.columns, "The card needs") for name in card.inputs}
    columns = {name: _as_tested(sheet, found[name], [*card._columns[name].lines.values()]) for name in card.inputs}
    return sheet, pd.DataFrame(columns, index=sheet.cells.index)


def _as_tested(sheet: Sheet, name: str, cuts: list[Cut]) -> pd.Series:
    """Read a column as text or as numbers, as the card's lines take it. Without any, it is a number."""
    tests = [cut for cut in cuts or [Cut(name, ">", 0)] if cut.compares]
    of_values = [cut for cut in tests if not cut.tests_a_code]
    if not all(cut.reads_text for cut in of_values or tests):
        return values_of(sheet, name, tests[0].special, of_values[0].unit if of_values else None)[0]
    series = text_of(sheet.cells[name])
    if known := [value for cut in tests for value in (*cut.known, *cut.values)]:
        refuse_lookalikes(RawColumn(name, series), known)
    return series


def read_cohort(card: Card, path: Path, options: Namespace) -> Cohort:
    """The outcome's columns default to the names that the card holds. A report also gets the other predictors."""
    given = {
        "target": options.target or card.outcome,
        "time": options.time or (card._outcome.time if card._outcome.has_times else None),
        "weight": options.weight,
    }
    if options.time and not card._outcome.has_times:
        raise InputError("--time is for a survival card, and this is none. Leave it out.")
    for option in (option for option, name in given.items() if name == ""):
        raise InputError(f"The card does not name its {option} column. Give it with --{option}.")
    sheet, X = read_rows(card, path, options, (given["target"],))
    roles = {key: find_column(name, sheet.cells.columns, f"--{key} names") for key, name in given.items() if name}
    for name in card.columns if options.report else ():
        if name not in X and [*sheet.cells.columns].count(name) == 1:
            X[name] = values_of(sheet, name)[0]
    labels, weights, time = read_outcome_columns(sheet, roles)
    y = _in_the_cards_labels(labels, card)
    return Cohort(
        X, y if time is None else pd.concat([y, time], axis=1), weights, **measuring_columns(sheet, options)[0]
    )


def _in_the_cards_labels(series: pd.Series, card: Card) -> pd.Series:
    places, labels = {}, (*card.classes, *card._outcome.competing)
    for row, value in series.drop_duplicates().items():
        fault = f"The target {series.name!r} has {value!r} in row {row}, but the card knows"
        places[value] = labels.index(find_label(value, labels, fault))
    return pd.Series(as_labels(labels)[series.map(places).to_numpy(int)], series.index, name=series.name)
