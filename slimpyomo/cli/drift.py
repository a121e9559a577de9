"""Say how far the rows of a table have moved from a saved card's training rows."""

import argparse
import math
from pathlib import Path

import slimpyomo as sp
from slimpyomo.cli.files import add_card_argument, add_table_arguments, check_outputs

ALARM = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_card_argument(parser)
    add_table_arguments(parser)
    parser.add_argument("--plot", type=Path, metavar="SVG", help="draw the indices, and the rows by total")
    parser.add_argument("--strict", action="store_true", help=f"exit with code {ALARM} if there is an alarm")


def run(options: argparse.Namespace) -> int:
    from slimpyomo.cards.layout import Grid, as_text
    from slimpyomo.cli.scoring import read_rows
    from slimpyomo.evaluation import drift

    check_outputs([options.plot], [options.card, options.file])
    if options.plot and options.plot.suffix.lower() != ".svg":
        raise sp.InputError(f"The plot is written as SVG, which {options.plot} would hide. End its name in .svg.")
    card = sp.load(options.card)
    table = drift(card, read_rows(card, options.file, options)[1])
    rows = [
        [name, _shown(psi, ".3f"), _shown(chance, ".3f"), _shown(points, "+z.2f"), "ALARM" if alarm else ""]
        for name, psi, chance, alarm, points, _ in table.itertuples()
    ]
    risk = _shown(100 * table["risk_shift"].iloc[0], "+z.1f")
    grid = Grid(["", "PSI", "p-value", "Mean points", ""], rows, labels=1)
    print(as_text([grid, f"The mean risk has moved by {risk} percentage points."] if risk else [grid]))
    if options.plot:
        _draw(table, options.plot)
    return ALARM if options.strict and table["alarm"].any() else 0


def _shown(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def _draw(table: object, path: Path) -> None:
    import io

    from matplotlib.figure import Figure

    from slimpyomo.cli.files import emit
    from slimpyomo.evaluation import plot_drift

    figure, drawing = Figure(figsize=(10, 4.5), layout="constrained"), io.StringIO()
    for ax, column in zip(figure.subplots(1, 2), (None, "total"), strict=True):
        plot_drift(table, ax, column=column)
    figure.savefig(drawing, format="svg")
    emit(drawing.getvalue(), path)
