"""Write a saved card as text, SQL, PMML, Markdown or LaTeX."""

import argparse
from pathlib import Path

import slimpyomo as sp
from slimpyomo.cli.files import ENDINGS, add_card_argument, check_endings, check_outputs, emit

_FORMATS = ("text", "sql", "pmml", "markdown", "latex")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_card_argument(parser)
    parser.add_argument("--format", choices=_FORMATS, help="default: by the ending of --out, or text")
    parser.add_argument("--table", default="data", metavar="NAME", help="the table that the SQL reads (default: data)")
    parser.add_argument(
        "--dialect", default="sqlite", metavar="NAME", help="of the SQL: sqlite (default) or postgresql"
    )
    parser.add_argument("--out", type=Path, metavar="PATH", help="write here instead of to standard output")


def run(options: argparse.Namespace) -> None:
    check_outputs([options.out], [options.card])
    ending = options.out.suffix.lower() if options.out else ""
    form = options.format or next((form for form in _FORMATS if ending in ENDINGS[form]), "text")
    check_endings(form, options.out)
    card = sp.load(options.card)
    if form == "sql":
        text = card.to_sql(options.table, dialect=options.dialect)
    elif form == "pmml":
        if isinstance(card, sp.RuleSet):
            raise sp.InputError("PMML's Scorecard model is for points, which a rule set lacks. Export it as SQL.")
        text = card.to_pmml()
    else:
        text = {"text": card.__str__, "markdown": card.to_markdown, "latex": card.to_latex}[form]()
    emit(text.rstrip("\n") + "\n", options.out)
