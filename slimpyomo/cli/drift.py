"""Say how far the rows of a table have moved from a saved card's training rows."""

import argparse
import math
from pathlib import Path
from typing import Any

import slimpyomo as sp
from slimpyomo.cli.files import add_card_argument, add_table_arguments, check_outputs

ALARM = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_card_argument(parser)
    add_table_arguments(parser)
    parser.add_argument("--by", metavar="COL", help="a column of periods, such as months, to compare one by one")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="draw the indices, over time or beside the totals")
    parser.add_argument("--strict", action="store_true", help=f"exit with code {ALARM} if there is an alarm")


def run(options: argparse.Namespace) -> int:
    from slimpyomo.cards.layout import as_text
    from slimpyomo.cli.number_formats import values_of
    from slimpyomo.cli.scoring import read_rows
    from slimpyomo.cli.tables import find_column
    from slimpyomo.evaluation import drift

    check_outputs([options.plot], [options.card, options.file])
    if options.plot and options.plot.suffix.lower() != ".svg":
        raise sp.InputError(f"The plot is written as SVG, which {options.plot} would hide. End its name in .svg.")
    card = sp.load(options.card)
    sheet, X = read_rows(card, options.file, options)
    periods = values_of(sheet, find_column(options.by, sheet.cells.columns, "--by names"))[0] if options.by else None
    table = drift(card, X, by=periods)
    print(as_text(_by_period(table) if options.by else _by_column(table)))
    if options.plot:
        _draw(table, options.plot)
    return ALARM if options.strict and table["alarm"].any() else 0


def _by_column(table: Any) -> list[Any]:
    from slimpyomo.cards.layout import Grid

    rows = [
        [
            line.Index,
            _shown(line.psi, ".3f"),
            _shown(line.p_value, ".3f"),
            _shown(line.points_shift, "+z.2f"),
            _level(line),
        ]
        for line in table.itertuples()
    ]
    risk = _shown(100 * table["risk_shift"].iloc[0], "+z.1f")
    grid = Grid(["", "PSI", "p-value", "Mean points", "Shift"], rows, labels=1)
    return [grid, f"The mean risk has moved by {risk} percentage points."] if risk else [grid]


def _by_period(table: Any) -> list[Any]:
    from slimpyomo.cards.layout import Grid
    from slimpyomo.data.raw import spelling

    rows = []
    for period, lines in table.groupby(level=0, sort=False):
        total, *columns = lines.droplevel(0).itertuples()
        moved = ", ".join(f"{line.Index} ({_level(line)})" for line in columns if line.level in ("moderate", "large"))
        rows.append(
            [spelling(period), moved, f"{total.psi:.3f}", _level(total), _shown(100 * total.risk_shift, "+z.1f")]
        )
    return [
        Grid(["Period", "Columns that have moved", "PSI of the total", "Shift", "Mean risk, points"], rows, labels=2)
    ]


def _level(line: Any) -> str:
    return "" if math.isnan(line.psi) else f"{line.level}, ALARM" if line.alarm else line.level


def _shown(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def _draw(table: Any, path: Path) -> None:
    import io

    from matplotlib.figure import Figure

    from slimpyomo.cli.files import emit
    from slimpyomo.evaluation import plot_drift

    figure, drawing = Figure(figsize=(10, 4.5), layout="constrained"), io.StringIO()
    columns = [None] if table.index.nlevels > 1 else [None, "total"]
    for ax, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        plot_drift(table, ax, column=column)
    figure.savefig(drawing, format="svg")
    emit(drawing.getvalue(), path)
