"""Score the rows of a table with a saved card, and write them as CSV with the results added."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slimpyomo as sp
from slimpyomo.cli.files import add_table_arguments, check_outputs, emit

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run. A signed number is safe.
_FORMULA = re.compile(r"[\t\r]|\s*(?![+-][0-9.,]*([eE][+-]?[0-9]+)?%?\s*\Z)[=+\-@]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("card", type=Path, metavar="CARD", help="a card that `fit --out` saved")
    add_table_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="CSV", help="write here instead of to standard output")
    parser.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add the N lines that add the most points, or N rules that decide",
    )


def run(options: argparse.Namespace) -> None:
    import pandas as pd

    from slimpyomo.cli.formats import values_of
    from slimpyomo.cli.tables import find_column, read_table

    check_outputs([options.out], [options.card, options.file])
    if options.out and options.out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz", ".tsv"):
        raise sp.InputError(f"Predictions are written as CSV, which {options.out} would hide. End its name in .csv.")
    card = sp.load(options.card)
    cuts = [card.cuts.get(line) or sp.Cut(line, ">", 0) for line in card.features]
    sheet = read_table(options.file, card.inputs, sheet=options.sheet, encoding=options.encoding, verbatim=True)
    found = {name: find_column(name, sheet.cells.columns, "The card needs") for name in card.inputs}
    numbers = {found[cut.column] for cut in cuts if cut.compares and not cut.reads_text}
    values = values_of(sheet, set(found.values()), options.decimal, text={*found.values()} - numbers, numbers=numbers)
    X = pd.DataFrame({name: values[column] for name, column in found.items()}, index=sheet.cells.index)

    total = card.total(X)
    results = pd.DataFrame({"total": total} | card._outputs(total), index=X.index)
    if options.reasons:
        results = results.join(card.reasons(X, top=options.reasons))
    whole = [name for name in results.filter(regex="^total|^points") if _is_whole(results[name])]
    results = results.astype(dict.fromkeys(whole, "Int64")).add_prefix("card_")
    while not results.columns.intersection(sheet.cells.columns).empty:
        results = results.add_prefix("card_")
    emit(_as_csv(pd.concat([sheet.cells, results], axis=1)), options.out)


def _is_whole(values: "pd.Series") -> bool:
    return not ((values % 1 > 0) | (values.abs() > 2**53)).any()


def _as_csv(table: "pd.DataFrame") -> str:
    """Write CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    import pandas as pd

    def inert(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        # A bare carriage return would not be quoted, and so would start a new row.
        return ("'" * bool(_FORMULA.match(cell)) + cell).replace("\r\n", "\n").replace("\r", "\n")

    for name, column in table.items():
        if column.dtype.kind == "O":
            table[name] = pd.Series([inert(cell) for cell in column.tolist()], index=table.index, dtype=object)
    return table.to_csv(index=False, header=[inert(name) for name in table.columns], lineterminator="\n")
