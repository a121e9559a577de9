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
from slimpyomo.warning_classes import SearchWarning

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
    """The folds have these seconds, and the runners-up what they leave."""
    (X, y, weights), deadline = rows, time.perf_counter() + seconds
    quiet, held_out, runners_up = clone(estimator).set_params(verbose=False), dict[str, Any](), []
    try:
        if folds := options.folds:
            print(f"Cross-validating in {folds} folds, with at most {seconds:.0f} s of search.", file=sys.stderr)
            quick = clone(quiet).set_params(time_limit=seconds / folds)
            held_out["Cross-validation"] = cross_validate(quick, X, y, cv=folds, sample_weight=weights, n_jobs=1)
        left = deadline - time.perf_counter()
        if options.bootstrap:
            held_out["Bootstrap"] = bootstrap_optimism(quiet, X, y, resamples=options.bootstrap, sample_weight=weights)
        runners_up = _runners_up(estimator, rows, left / (_RUNNERS_UP + 1))
    except sp.SlimPyomoError as error:
        warnings.warn(f"The report lacks some of its figures, as a refit failed. {error}", SearchWarning, stacklevel=1)
    held_out |= tests
    write_report(options.report, estimator, X, y, sample_weight=weights, held_out=held_out, runners_up=runners_up)


def _runners_up(estimator: Any, rows: tuple[Any, Any, Any], seconds_each: float) -> list[Any]:
    """Look for them only if the card's own proof took less than each may."""
    result = estimator.result_
    if result.status != "optimal" or result.seconds >= seconds_each or isinstance(result, sp.RuleResult):
        return []
    options = {"solver": estimator.solver, "time_limit": seconds_each, "n_jobs": estimator.n_jobs, "verbose": False}
    return sp.alternatives(estimator.build_model(*rows), _RUNNERS_UP + 1, **options)
