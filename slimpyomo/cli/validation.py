"""What `fit` does once it has a card: test it on other rows, cross-validate it, and write the report."""

import argparse
import sys
import time
import warnings
from typing import Any

from sklearn.base import clone

import slimpyomo as sp
from slimpyomo.cards.layout import as_text
from slimpyomo.cli.cohort import Cohort
from slimpyomo.cli.scoring import read_cohort
from slimpyomo.cli.wording import Wording
from slimpyomo.evaluation import Evaluation, approvals, bootstrap_optimism, cross_validate, write_report
from slimpyomo.evaluation.headline import with_headline
from slimpyomo.evaluation.report.lending import approval_grid
from slimpyomo.evaluation.report.near_equal import find_runners_up
from slimpyomo.warning_classes import SearchWarning

_RUNNERS_UP = 5
_LEAST_SECONDS_FOR_RUNNERS_UP = 1.0


def printed(evaluation: Evaluation) -> str:
    parts = with_headline(evaluation)._sections()
    if "group" in evaluation.predictions and getattr(evaluation.cards[0], "cutoff", None) is not None:
        parts += approval_grid(approvals(evaluation), evaluation.grouped_by)
    return as_text(parts)


def on_other_rows(options: argparse.Namespace, card: Any, held_out: dict[str, Cohort]) -> dict[str, Any]:
    """Print the measures on the held-out rows and on each test file, and return the evaluations by name."""
    found = {}

    def measure(name: str, cohort: Cohort) -> None:
        found[name] = cohort.evaluated(card)
        print(f"\n{name}: {printed(found[name])}", flush=True)

    for name, cohort in held_out.items():
        measure(name, cohort)
    for path in options.test:
        name = path.name if [other.name for other in options.test].count(path.name) == 1 else str(path)
        measure(name, cohort := read_cohort(card, path, options))
        if options.recalibrate:
            recalibrated = sp.recalibrate(card, cohort.X, cohort.y, sample_weight=cohort.weights)
            recalibrated.save(options.recalibrate)
            found[f"{name}, recalibrated"] = cohort.evaluated(recalibrated)
    return found


def report(
    options: argparse.Namespace, estimator: Any, rows: Cohort, tests: dict[str, Any], seconds: float, wording: Wording
) -> None:
    """The folds have these seconds, and the runners-up what they leave."""
    (X, y, weights), deadline = rows[:3], time.perf_counter() + seconds
    quiet, held_out, runners_up = clone(estimator).set_params(verbose=False), dict[str, Any](), []
    shared = {"sample_weight": weights, "groups": rows.together}
    try:
        if folds := options.folds:
            print(f"Cross-validating in {folds} folds, with at most {seconds:.0f} s of search.", file=sys.stderr)
            quick = clone(quiet).set_params(time_limit=seconds / folds)
            folded = cross_validate(quick, X, y, cv=folds, subgroups=rows.subgroups, n_jobs=1, **shared)
            held_out["Cross-validation"] = folded.against(dict(rows.against.items()))
        left = deadline - time.perf_counter()
        if options.bootstrap:
            held_out["Bootstrap"] = bootstrap_optimism(quiet, X, y, resamples=options.bootstrap, **shared)
        if left >= _LEAST_SECONDS_FOR_RUNNERS_UP and not isinstance(estimator.result_, sp.RuleResult):
            runners_up = find_runners_up(estimator, (X, y, weights), _RUNNERS_UP, left)
    except sp.SlimPyomoError as error:
        warnings.warn(f"The report lacks some of its figures, as a refit failed. {error}", SearchWarning, stacklevel=1)
    write_report(
        options.report,
        estimator,
        X,
        y,
        sample_weight=weights,
        held_out=held_out | tests,
        runners_up=runners_up,
        labels=wording.labels,
        units=wording.units,
    )
