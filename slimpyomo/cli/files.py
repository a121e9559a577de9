"""The file options that commands share."""

import argparse
import os
import sys
from pathlib import Path

from slimpyomo.errors import InputError


def add_card_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("card", type=Path, metavar="CARD", help="a card that `fit --out` saved")


def add_outcome_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    add("--target", metavar="COL", help="the outcome (default: the column that the card was fitted on)")
    add("--time", metavar="COL", help="for a survival card, the times (default: likewise)")
    add("--weight", metavar="COL", help="a column of row weights")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a .csv, .tsv, .csv.gz, .xlsx or .parquet table")
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="the Excel sheet (default: the one with the columns)")
    group.add_argument("--encoding", default="utf-8", metavar="NAME", help="of a text file (default: utf-8)")
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',' (default: what the file's numbers show)"
    )


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse, before any work, a path that cannot be written or that would replace another file of this run."""
    taken = {os.path.realpath(path) for path in inputs if path is not None}
    for path in filter(None, outputs):
        real = os.path.realpath(path)
        if real in taken:
            raise InputError(f"Writing {path} would replace another file that this command uses. Choose another path.")
        if os.path.exists(real) and not os.path.isfile(real):
            raise InputError(f"Cannot write {path}: it is not a regular file. Choose another path.")
        folder = os.path.dirname(real)
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is missing or read-only. Choose another path.")
        taken.add(real)


def emit(text: str, path: Path | None) -> None:
    """Write a result to its file, or else to standard output."""
    from slimpyomo.cards.files import write_atomically

    if path is None:
        sys.stdout.write(text)
    else:
        write_atomically(path, text)
