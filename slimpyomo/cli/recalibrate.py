"""Keep a saved card's points, and fit its risks to the rows of a table."""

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
    parser.add_argument("--intercept-only", action="store_true", help="keep the scale, and correct the mean risk")
    parser.add_argument("--horizons", nargs="+", type=float, metavar="T", help="new ones, for a survival card")
    parser.add_argument("--out", type=Path, metavar="JSON", help="save the new card")
    parser.add_argument("--report", type=Path, metavar="HTML", help="write a report on both cards")


def run(options: argparse.Namespace) -> None:
    from slimpyomo.cli.scoring import read_cohort
    from slimpyomo.evaluation import evaluate, write_report

    check_outputs([options.out, options.report], [options.card, options.file])
    check_endings("JSON", options.out)
    check_endings("HTML", options.report)
    old = sp.load(options.card)
    X, y, weights, *_ = read_cohort(old, options.file, options)
    card = sp.recalibrate(
        old, X, y, intercept_only=options.intercept_only, sample_weight=weights, horizons=options.horizons
    )
    if options.out:
        card.save(options.out)
    print(card)
    if options.report:
        cards = (
            {"Recalibrated": card} if card._fingerprint != old._fingerprint else {"Before": old, "Recalibrated": card}
        )
        held_out = {name: evaluate(one, X, y, sample_weight=weights) for name, one in cards.items()}
        write_report(options.report, card, held_out=held_out)
