"""Score the rows of a table with a saved card, and write them as CSV with the results added."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slimpyomo.cli.files import add_card_argument, add_table_arguments, check_endings, check_outputs, emit, load_card

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run. A signed number is safe.
_FORMULA = re.compile(r"[\t\r]|\s*(?![+-][0-9.,]*([eE][+-]?[0-9]+)?%?\s*\Z)[=+\-@]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_card_argument(parser)
    add_table_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="CSV", help="write here instead of to standard output")
    parser.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add the N columns that add the most points, or N rules that decide",
    )
    parser.add_argument("--by", choices=["line", "column"], help="what a reason is (default: column)")
    parser.add_argument("--cutoff", type=float, metavar="SCORE", help="the least credit score that is approved")


def run(options: argparse.Namespace) -> None:
    import pandas as pd

    from slimpyomo.cli.scoring import read_rows

    check_outputs([options.out], [options.card, options.file])
    check_endings("CSV", options.out)
    card = load_card(options)
    sheet, X = read_rows(card, options.file, options)
    total = card.total(X)
    results = pd.DataFrame({"total": total} | card._outputs(total), index=X.index)
    if options.reasons:
        results = results.join(card.reasons(X, options.reasons, **({"by": options.by} if options.by else {})))
    integers = [name for name in results.filter(regex="^total|^points|^score") if _holds_integers(results[name])]
    results = results.astype(dict.fromkeys(integers, "Int64")).add_prefix("card_")
    while not results.columns.intersection(sheet.cells.columns).empty:
        results = results.add_prefix("card_")
    emit(_as_csv(pd.concat([sheet.cells, results], axis=1)), options.out)


def _holds_integers(values: "pd.Series") -> bool:
    return not ((values % 1 > 0) | (values.abs() > 2**53)).any()


def _as_csv(table: "pd.DataFrame") -> str:
    """Write CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    import pandas as pd

    def inert(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if _FORMULA.match(cell):
            cell = f"'{cell}"
        # A bare carriage return would not be quoted, and so would start a new row.
        return cell.replace("\r\n", "\n").replace("\r", "\n")

    for k, (_, column) in enumerate(table.items()):  # by place, since names may repeat
        if column.dtype.kind == "O":
            table.isetitem(k, pd.Series([inert(cell) for cell in column.tolist()], index=table.index, dtype=object))
    return table.to_csv(index=False, header=[inert(name) for name in table.columns], lineterminator="\n")
