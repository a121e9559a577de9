"""The file options that commands share."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from slimpyomo.errors import InputError

# A card writes each of these but text with its method `to_<format>`.
EXPORTS = {
    "text": (".txt",),
    "sql": (".sql",),
    "pmml": (".pmml", ".xml"),
    "markdown": (".md", ".markdown"),
    "latex": (".tex",),
}
ENDINGS = {"CSV": (".csv",), "JSON": (".json",), "HTML": (".html", ".htm"), **EXPORTS}
_NEUTRAL_ENDINGS = ("", ".txt", ".out", ".tmp")


def add_card_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("card", type=Path, metavar="CARD", help="a card that `fit --out` saved")


def load_card(options: argparse.Namespace) -> Any:
    """Load the card, and give it any --cutoff."""
    from slimpyomo.cards.loading import load

    card: Any = load(options.card)
    if options.cutoff is not None and not hasattr(card, "with_cutoff"):
        raise InputError("--cutoff is a credit score, which only a risk score can have. Leave it out.")
    return card if options.cutoff is None else card.with_cutoff(options.cutoff)


def add_outcome_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    add("--target", metavar="COL", help="the outcome (default: the column that the card was fitted on)")
    add("--time", metavar="COL", help="for a survival card, the times (default: likewise)")
    add("--weight", metavar="COL", help="a column of row weights")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a table: CSV, Excel, Parquet, Stata or SAS")
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="the Excel sheet (default: the one with the columns)")
    group.add_argument("--encoding", metavar="NAME", help="of a text or SAS file (default: utf-8)")
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',' (default: what each column's numbers show)"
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


def check_endings(form: str, *paths: Path | None) -> None:
    """Refuse a name whose ending would pass a file off as another format."""
    for path in filter(None, paths):
        if path.suffix.lower() not in (*ENDINGS[form], *_NEUTRAL_ENDINGS):
            raise InputError(
                f"This is written as {form}, which the name {path} would hide. End it in {ENDINGS[form][0]}."
            )


def emit(text: str, path: Path | None) -> None:
    """Write a result to its file, or else to standard output."""
    from slimpyomo.cards.files import write_atomically

    if path is None:
        sys.stdout.write(text)
    else:
        write_atomically(path, text)
