"""Write a saved card as text, SQL, PMML, Markdown or LaTeX."""

import argparse
from pathlib import Path

import slimpyomo as sp
from slimpyomo.cli.files import EXPORTS, add_card_argument, check_endings, check_outputs, emit, load_card


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_card_argument(parser)
    parser.add_argument("--format", choices=list(EXPORTS), help="default: by the ending of --out, or text")
    parser.add_argument("--table", default="data", metavar="NAME", help="the table that the SQL reads (default: data)")
    parser.add_argument(
        "--dialect", default="sqlite", metavar="NAME", help="of the SQL: sqlite (default) or postgresql"
    )
    parser.add_argument("--reasons", type=int, metavar="N", help="for each row (default: 3 in PMML, and none in SQL)")
    parser.add_argument("--cutoff", type=float, metavar="SCORE", help="the least credit score that is approved")
    parser.add_argument("--out", type=Path, metavar="PATH", help="write here instead of to standard output")


def run(options: argparse.Namespace) -> None:
    check_outputs([options.out], [options.card])
    ending = options.out.suffix.lower() if options.out else ""
    form = options.format or next((form for form in EXPORTS if ending in EXPORTS[form]), "text")
    check_endings(form, options.out)
    card, reasons = load_card(options), {} if options.reasons is None else {"reasons": options.reasons}
    if reasons and form not in ("sql", "pmml"):
        raise sp.InputError("--reasons is for SQL and PMML, which score rows. Leave it out.")
    if form == "sql":
        text = card.to_sql(options.table, dialect=options.dialect, **reasons)
    elif form == "text":
        text = str(card)
    elif hasattr(card, f"to_{form}"):
        text = getattr(card, f"to_{form}")(**reasons)
    else:
        raise sp.InputError(f"{form.upper()} is for a card with points, which a rule set lacks. Export it as SQL.")
    emit(text.rstrip("\n") + "\n", options.out)
