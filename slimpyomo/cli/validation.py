"""What `fit` does once it has a card: test it on other files, cross-validate it, and write the report."""

import argparse
import sys
import time
import warnings
from typing import Any

from sklearn.base import clone

import slimpyomo as sp
from slimpyomo.cli.scoring import read_cohort
from slimpyomo.evaluation import bootstrap_optimism, cross_validate, evaluate, write_report
from slimpyomo.evaluation.headline import with_headline

_RUNNERS_UP = 3


def on_test_files(options: argparse.Namespace, card: Any) -> dict[str, Any]:
    """Print the measures on each file, and return the evaluations by name."""
    found = {}
    for path in options.test:
        X, y, weights, _ = read_cohort(card, path, options)
        name = path.name if [other.name for other in options.test].count(path.name) == 1 else str(path)
        found[name] = evaluate(card, X, y, sample_weight=weights)
        print(f"\n{name}: {with_headline(found[name])}", flush=True)
        if options.recalibrate:
            (recalibrated := sp.recalibrate(card, X, y, sample_weight=weights)).save(options.recalibrate)
            found[f"{name}, recalibrated"] = evaluate(recalibrated, X, y, sample_weight=weights)
    return found


def report(
    options: argparse.Namespace, estimator: Any, rows: tuple[Any, Any, Any], tests: dict[str, Any], seconds: float
) -> None:
    """The folds have these seconds. What they leave goes to the runners-up, if the card's own proof would fit in it."""
    (X, y, weights), result, deadline = rows, estimator.result_, time.perf_counter() + seconds
    held_out: dict[str, Any] = {}
    try:
        if options.folds:
            print(
                f"Cross-validating in {options.folds} folds, with at most {seconds:.0f} s of search.", file=sys.stderr
            )
            quick = clone(estimator).set_params(time_limit=seconds / options.folds, verbose=False)
            held_out["Cross-validation"] = cross_validate(
                quick, X, y, cv=options.folds, sample_weight=weights, n_jobs=1
            )
        each = (deadline - time.perf_counter()) / (_RUNNERS_UP + 1)
        if options.bootstrap:
            quiet = clone(estimator).set_params(verbose=False)
            held_out["Bootstrap"] = bootstrap_optimism(quiet, X, y, resamples=options.bootstrap, sample_weight=weights)
    except sp.SlimPyomoError as error:
        warnings.warn(f"The report lacks some held-out figures, as a refit failed. {error}", stacklevel=1)
        each = 0
    runners_up = []
    if result.status == "optimal" and result.seconds < each and not isinstance(result, sp.RuleResult):
        model = estimator.build_model(X, y, weights)
        runners_up = sp.alternatives(
            model, _RUNNERS_UP + 1, solver=options.solver, time_limit=each, n_jobs=options.jobs, verbose=False
        )
    write_report(
        options.report, estimator, X, y, sample_weight=weights, held_out=held_out | tests, runners_up=runners_up
    )
