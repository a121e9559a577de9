"""Fit a card to a table, prove it best, and print it."""

import argparse
import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import slimpyomo as sp
from slimpyomo.cli.files import add_table_arguments, check_endings, check_outputs

_LEAST_SECONDS_A_FOLD = 1.0
_ESTIMATORS = {
    "auto": "RiskScoreClassifier",
    "risk": "RiskSLIMClassifier",
    "slim": "SLIMClassifier",
    "checklist": "ChecklistClassifier",
    "likert": "LikertClassifier",
    "rules": "RuleSetClassifier",
    "survival": "SurvivalScore",
    "ordinal": "OrdinalScoreClassifier",
}
# The options that only some models take.
_MODELS_WITH = {
    "max_size": "auto, risk, slim, checklist, likert, survival or ordinal. For rules, use --max-complexity",
    "positive_weight": "slim, checklist or rules. For a risk score, use --weight",
    "points": "auto, risk, slim, likert, survival or ordinal",
    "scale": "auto, risk or likert",
    "ridge": "auto, risk, likert, survival or ordinal",
    **dict.fromkeys(("max_columns", "max_bins", "min_bin_share", "shapes"), "auto, risk, survival or ordinal"),
    "horizons": "survival, which --time chooses",
    "grades": "ordinal",
    **dict.fromkeys(("reverse", "levels", "skipped"), "likert"),
    **dict.fromkeys(("max_complexity", "max_conditions", "form"), "rules"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    names: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COL"}
    add = parser.add_argument_group("columns").add_argument
    add("--target", required=True, metavar="COL", help="the column to predict: two labels, an event, or grades")
    add(
        "--positive",
        metavar="LABEL",
        help="the label that a high score predicts (default: 1, true, yes, or the later one)",
    )
    add("--weight", metavar="COL", help="a column of row weights")
    add("--ignore", **names, help="columns to keep off the card")
    add("--categorical", **names, help="columns whose numbers are codes")
    lists: dict[str, Any] = {"action": "append", "nargs": "+", "default": []}
    add("--ordered", **lists, metavar="COL LEVEL", help="a column, then its levels from low to high; may be repeated")
    add("--special", **lists, metavar="COL CODE", help="a column, then codes such as 999; may be repeated")
    add("--special-codes", nargs="+", metavar="CODE", help="codes such as -9 that stand for no value in any column")
    add("--group-categories", action="store_true", default=None, help="offer groups of categories, as auto does")
    add("--max-cuts", type=int, metavar="N", help="thresholds in a column (default: 3; for auto and rules, 9 or more)")
    add(
        "--missing", choices=["error", "neutral", "zero"], help="for a later gap in a column with none (default: error)"
    )
    add = parser.add_argument_group("the model").add_argument
    add(
        "--model",
        choices=list(_ESTIMATORS),
        help="default: auto, the risk score that does best on new rows; see --time, --grades",
    )
    add("--max-size", type=int, metavar="K", help="the most lines or questions (default: 5; with --max-columns, any)")
    add(
        "--positive-weight",
        type=_number_or_word,
        metavar="W",
        help="slim, checklist, rules: in (0, 2), balanced or max",
    )
    add(
        "--scale",
        type=_number_or_word,
        metavar="S",
        help="the log-odds of a point, or free (default: free for auto, else 1)",
    )
    add("--points", nargs=2, type=int, metavar=("LOW", "HIGH"), help="the range of a line's points, such as -3 3")
    add("--ridge", type=_number_or_word, metavar="R", help="shrinkage, or 0 for none (default: auto)")
    add("--constraints", type=Path, metavar="TOML", help="a file of blocks")
    add("--solver", default="scip", metavar="NAME", help="see `slimpyomo solvers` (default: scip)")
    add("--method", default="auto", metavar="NAME", help="or lcpa, cpa, minlp, mip or cg, on the solver alone")
    add("--time-limit", type=float, default=60, metavar="S", help="seconds of search; inf lifts it (default: 60)")
    add("--jobs", type=int, metavar="N", help="threads (default: all cores)")
    add = parser.add_argument_group("full-size cards").add_argument
    add("--max-columns", type=int, metavar="K", help="the most columns, each with several bins")
    add("--max-bins", type=int, metavar="K", help="the most bins of values in a column")
    add("--min-bin-share", type=float, metavar="S", help="the least share of the rows in such a bin, such as 0.05")
    add(
        "--shapes",
        **lists,
        metavar="COL SHAPE",
        help="columns (default: all), then increasing, decreasing, monotone, valley, peak or any; may be repeated",
    )
    add = parser.add_argument_group("time to an event (--model survival), and grades (--model ordinal)").add_argument
    add("--time", metavar="COL", help="the time to the event in --target, or to the end of follow-up")
    add("--censored", metavar="LABEL", help="the status of no event; any but this and --positive then competes")
    add("--horizons", nargs="+", type=float, metavar="T", help="the times to give a risk for (default: up to three)")
    add("--grades", nargs="+", metavar="LABEL", help="the target's labels from low to high; numbers need none")
    add = parser.add_argument_group("questionnaires (--model likert)").add_argument
    add("--reverse", **names, help="questions on which a lower answer earns more points")
    add("--levels", nargs="+", metavar="ANSWER", help="the possible answers, from low to high (default: those seen)")
    add("--skipped", choices=["error", "zero", "drop"], help="what a skipped answer means (default: error)")
    add = parser.add_argument_group("rule sets (--model rules)").add_argument
    add("--max-complexity", type=int, metavar="C", help="the most rules plus conditions (default: 20)")
    add("--max-conditions", type=int, metavar="N", help="the most conditions in one rule")
    add("--form", choices=["dnf", "cnf"], help="an OR of ANDs, or an AND of ORs (default: dnf)")
    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar="JSON", help="save the card, for `predict` and `export`")
    add("--report", type=Path, metavar="HTML", help="write a report with a calculator and held-out figures")
    add("--folds", type=int, default=5, metavar="K", help="cross-validation folds in the report, or 0 (default: 5)")
    add("--bootstrap", type=int, default=0, metavar="N", help="refits for the report's optimism (default: 0)")
    names |= {"metavar": "FILE", "type": Path}
    add("--test", **names, help="other cohorts, with the same columns, to measure the card on")
    add("--recalibrate", type=Path, metavar="JSON", help="save the card recalibrated to --test, and report on both")
    add("--credit", nargs=3, type=float, metavar=("BASE", "ODDS", "PDO"), help="a lender's scale, such as 600 50 20")
    add("--cutoff", type=float, metavar="SCORE", help="on that scale, the least score that is approved")
    add("--wording", type=Path, metavar="TOML", help="your labels, units and reason codes for the columns")
    add = parser.add_argument_group("validation; these columns stay off the card").add_argument
    add("--groups", dest="together", metavar="COL", help="what rows belong together, such as a patient's visits")
    add("--subgroups", metavar="COL", help="the groups to measure the card in, and to compare approval rates of")
    add(
        "--against",
        action="extend",
        nargs="+",
        default=[],
        metavar="COL",
        help="risks or scores to set beside the card",
    )
    add("--hold-out", nargs="+", metavar="COL VALUE", help="a column, then the values whose rows are only for testing")


def run(options: argparse.Namespace) -> None:
    from slimpyomo.cli.training import label_named, shapes_of, training_data
    from slimpyomo.cli.wording import read_wording
    from slimpyomo.data.targets import read_target, unchosen_positive

    check_outputs(
        [options.out, options.report, options.recalibrate],
        [options.file, options.constraints, options.wording, *options.test],
    )
    check_endings("JSON", options.out, options.recalibrate)
    check_endings("HTML", options.report)
    options.model = options.model or ("survival" if options.time else "ordinal" if options.grades else "auto")
    if (options.model == "survival") != bool(options.time):
        raise sp.InputError("--time and --model survival go together. Name the column of times, or leave both out.")
    if options.model == "ordinal" and options.positive is not None:
        raise sp.InputError("Grades have no positive label: a high score predicts a high grade. Leave --positive out.")
    _check_what_follows(options)
    estimator = _estimator(options)
    training, held_out = training_data(options, estimator.get_params().get("binarizer", sp.Binarizer()))
    (X, y, weights), wording = training[:3], read_wording(options.wording)
    if (
        options.model in ("auto", "survival", "ordinal")
        and estimator.binarizer.get_params() == estimator._default_binarizer.get_params()
        and options.max_cuts is None
    ):
        estimator.set_params(binarizer=None)  # so that it chooses the number of cuts
    deadline = time.perf_counter() + options.time_limit
    if options.positive is not None:
        estimator.set_params(positive=label_named(options.positive, "--positive", y.iloc[:, 0] if options.time else y))
    elif options.credit and (outcome := read_target(y, len(y), None, weights)).positive_is_a_guess:
        raise unchosen_positive(outcome.classes, "A credit scale needs to know which label is the bad one")
    if options.censored is not None:
        estimator.set_params(censored=label_named(options.censored, "--censored", y.iloc[:, 0]))
    if options.shapes:
        estimator.set_params(shapes=shapes_of(options.shapes, X.columns))
    if options.credit and options.model != "likert" and options.scale is None and options.points is None:
        estimator.set_params(credit=tuple(options.credit))
    estimator.fit(X, y, sample_weight=weights)
    try:
        _finish_the_card(estimator, options, wording.codes)
    finally:  # whatever fails, the card is not lost
        result = estimator.result_
        result = replace(result, scorecard=estimator.scorecard_) if hasattr(result, "scorecard") else result
        try:
            if options.out:
                estimator._card.save(options.out)
        finally:
            print(result, flush=True)
    lines = len(estimator.binarizer_.cuts_)
    print(f"Searched {lines:,} lines on {len(X):,} rows in {result.seconds:.1f} s.", file=sys.stderr)
    if result.status == "interrupted":
        raise KeyboardInterrupt
    if options.report or options.test or held_out:
        from slimpyomo.cli import validation

        left = max(deadline - time.perf_counter(), _seconds_held_back(options), _LEAST_SECONDS_A_FOLD * options.folds)
        tests = validation.on_other_rows(options, estimator._card, held_out)
        if options.report:
            validation.report(options, estimator, training, tests, left, wording)


def _finish_the_card(estimator: Any, options: argparse.Namespace, codes: dict[str, Any]) -> None:
    if options.credit and estimator.scorecard_.credit is None:  # its points are on a scale of their own
        estimator.scorecard_ = estimator.scorecard_.credit_scale(*options.credit)
    if options.cutoff is not None:
        if estimator.scorecard_.decision_total is not None:
            raise sp.InputError("A block has set the card's decision, which --cutoff would break. Leave one out.")
        estimator.scorecard_ = estimator.scorecard_.with_cutoff(options.cutoff)
    if codes:
        known = tuple(f"{name} is " for name in estimator.scorecard_.columns)  # an ignored column may have one too
        estimator.scorecard_ = estimator.scorecard_.with_reasons(
            {k: v for k, v in codes.items() if f"{k} is ".startswith(known)}
        )


def _check_what_follows(options: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after the search."""
    from slimpyomo.cards.credit import CreditScale
    from slimpyomo.cli.cohort import is_a_card
    from slimpyomo.cli.wording import read_wording

    for path in (path for path in options.test if not path.is_file()):
        raise sp.InputError(f"--test names {path}, which is not a file. Check the path.")
    if options.recalibrate and (len(options.test) != 1 or options.model == "rules"):
        raise sp.InputError("--recalibrate needs a card with points, and one file in --test to recalibrate it to.")
    if options.bootstrap < 0 or (options.bootstrap and not options.report):
        raise sp.InputError("--bootstrap counts the refits for a report. Give 1 or more, with --report.")
    if options.cutoff is not None and not options.credit:
        raise sp.InputError("--cutoff is a score on a lender's scale. Give that scale with --credit.")
    if options.censored is not None and not options.time:
        raise sp.InputError("--censored is for a time to an event. Name the column of times with --time.")
    if (options.against or options.subgroups) and not (options.report or options.test or options.hold_out):
        raise sp.InputError(
            "--against and --subgroups are measured on held-out rows. Add --report, --test or --hold-out."
        )
    if cards := [name for name in options.against if is_a_card(name)]:
        raise sp.InputError(
            f"Here --against names a column. To compare with the card {cards[0]}, use `slimpyomo evaluate`."
        )
    if options.model == "rules" and read_wording(options.wording).codes:
        raise sp.InputError("A rule set's reasons are its rules, so it takes no codes. Take them out of --wording.")
    if options.credit and CreditScale(*options.credit) and options.model not in ("auto", "risk", "likert"):
        raise sp.InputError("--credit restates the odds of a risk score. Use --model auto, risk or likert.")


def _seconds_held_back(options: argparse.Namespace) -> float:
    """The report's folds get a quarter of the time limit, and up to half of a short one."""
    limit: float = options.time_limit
    if not (options.report and options.folds) or limit == math.inf:
        return 0.0
    return min(limit / 2, max(limit / 4, _LEAST_SECONDS_A_FOLD * options.folds))


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _estimator(options: argparse.Namespace) -> Any:
    from sklearn.base import clone

    from slimpyomo.cli.blocks import read_blocks
    from slimpyomo.data.checks import integer, number

    if options.max_size is not None:
        integer(options.max_size, "--max-size", low=0)
    if options.time_limit != math.inf:
        number(options.time_limit, "--time-limit", low=0)
    if options.folds < 0 or options.folds == 1:
        raise sp.InputError(f"--folds must be 0, or at least 2, not {options.folds}.")
    estimator = getattr(sp, _ESTIMATORS[options.model])(
        solver=options.solver,
        method=options.method,
        time_limit=options.time_limit - _seconds_held_back(options),
        n_jobs=options.jobs,
    )
    default = clone(estimator._default_binarizer)
    blocks, binarizer = read_blocks(options.constraints, default) if options.constraints else ([], default)
    cutting = _given(max_cuts=options.max_cuts, missing=options.missing, group_categories=options.group_categories)
    settings = _given(
        **{name: getattr(options, name) for name in _MODELS_WITH}
        | {
            "reverse": options.reverse or None,
            "shapes": options.shapes or None,
            "points": options.points and tuple(options.points),
        }
        | {name: _numbers_or_words(texts) for name in ("levels", "grades") if (texts := getattr(options, name))}
    )
    if options.model == "likert" and "max_size" in settings:
        settings["max_questions"] = settings.pop("max_size")
    if "binarizer" in estimator.get_params():
        estimator.set_params(binarizer=binarizer.set_params(**cutting))
    elif (
        cutting
        or options.categorical
        or options.ordered
        or options.special
        or options.special_codes
        or binarizer.get_params() != sp.Binarizer().get_params()
    ):
        raise sp.InputError(
            "--model likert has a step at every answer, so it takes no options on lines. See --levels, --skipped."
        )
    for name in settings.keys() - estimator.get_params().keys():
        raise sp.InputError(f"--{name.replace('_', '-')} is for --model {_MODELS_WITH[name]}.")
    return estimator.set_params(constraints=blocks, **settings)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _numbers_or_words(texts: list[str]) -> list[Any]:
    try:
        return [int(text) for text in texts]
    except ValueError:
        return texts
