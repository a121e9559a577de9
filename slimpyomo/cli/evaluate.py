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
    load_card,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_card_argument(parser)
    add_table_arguments(parser)
    add_outcome_arguments(parser)
    add = parser.add_argument
    add("--groups", dest="subgroups", metavar="COL", help="a column of subgroups to measure")
    add("--together", metavar="COL", help="what rows belong together, such as a patient's visits")
    add("--against", action="extend", nargs="+", default=[], metavar="COL", help="risks, scores, or a card's .json")
    add("--cutoff", type=float, metavar="SCORE", help="the least credit score that is approved (default: the card's)")
    add("--report", type=Path, metavar="HTML", help="write a report")
    add("--wording", type=Path, metavar="TOML", help="your labels and units for the columns in it")


def run(options: argparse.Namespace) -> None:
    from slimpyomo.cards.layout import as_text
    from slimpyomo.cli.cohort import is_a_card
    from slimpyomo.cli.scoring import read_cohort, read_rows
    from slimpyomo.cli.validation import printed
    from slimpyomo.cli.wording import read_wording
    from slimpyomo.evaluation import compare, printing, write_report

    others = [Path(name) for name in options.against if is_a_card(name)]
    check_outputs([options.report], [options.card, options.file, options.wording, *others])
    check_endings("HTML", options.report)
    card, wording = load_card(options), read_wording(options.wording)
    cohort = read_cohort(card, options.file, options)
    parts = [printed(evaluation := cohort.evaluated(card))]
    for path in others:
        other = sp.load(path)
        X = cohort.X.join(read_rows(other, options.file, options)[1].drop(columns=cohort.X.columns, errors="ignore"))
        differences = compare(card, other, X, cohort.y, sample_weight=cohort.weights, together=cohort.together)
        parts.append(as_text(printing.side_by_side({f"{options.card.name} less {path.name}": differences})))
    print("\n\n".join(parts))
    if options.report:
        held_out = {options.file.name: evaluation}
        write_report(options.report, card, held_out=held_out, labels=wording.labels, units=wording.units)
