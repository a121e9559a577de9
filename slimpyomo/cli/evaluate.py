"""Measure a saved card on the rows of a table, whose outcomes are known."""

import argparse
from pathlib import Path

import slimpyomo as sp
from slimpyomo.cli.files import (
    add_card_argument,
    add_outcome_arguments,
    add_table_arguments,
    check_endings,
    check_outputs,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_card_argument(parser)
    add_table_arguments(parser)
    add_outcome_arguments(parser)
    parser.add_argument("--groups", metavar="COL", help="a column of subgroups to measure")
    parser.add_argument("--against", type=Path, metavar="CARD", help="another card, for the paired differences")
    parser.add_argument("--report", type=Path, metavar="HTML", help="write a report")


def run(options: argparse.Namespace) -> None:
    from slimpyomo.cards.layout import as_text
    from slimpyomo.cli.scoring import read_cohort, read_rows
    from slimpyomo.evaluation import compare, evaluate, printing, write_report
    from slimpyomo.evaluation.headline import with_headline

    check_outputs([options.report], [options.card, options.file, options.against])
    check_endings("HTML", options.report)
    card = sp.load(options.card)
    X, y, weights, groups = read_cohort(card, options.file, options)
    evaluation = evaluate(card, X, y, sample_weight=weights, groups=groups)
    parts = with_headline(evaluation)._sections()
    if options.against:
        other = sp.load(options.against)
        both = X.join(read_rows(other, options.file, options)[1].drop(columns=X.columns, errors="ignore"))
        name = f"{options.card.name} less {options.against.name}"
        parts += printing.side_by_side({name: compare(card, other, both, y, sample_weight=weights)})
    print(as_text(parts))
    if options.report:
        write_report(options.report, card, held_out={options.file.name: evaluation})
