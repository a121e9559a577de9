"""The one place where folds, resamples and paths are fitted: through joblib, on whichever backend is active."""

import threading
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import joblib
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from slimpyomo.data.checks import integer
from slimpyomo.data.raw_table import Part
from slimpyomo.data.targets import read_weights
from slimpyomo.drivers.unproved import UnprovedWarning
from slimpyomo.errors import InputError, SlimPyomoError
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.recipe import NARROW_GAP
from slimpyomo.estimators.training import Setting
from slimpyomo.evaluation.fitted import card_of, result_of, unwrap
from slimpyomo.evaluation.sample import Positions, Sample

# Warning filters, thread pools and Pyomo's state belong to the process, so its fits take turns.
_ONE_FIT_A_PROCESS = threading.RLock()

_Fitted = tuple[Any, list[tuple[type[Warning], str]]]  # an estimator, and its warnings


class Fit(NamedTuple):
    name: str  # for messages, such as "fold 2"
    estimator: Any
    rows: Positions | None = None  # all of them by default
    follows: bool = False  # whether to start from the cards of the fits before it, on their worker


def fit_all(fits: Sequence[Fit], sample: Sample, n_jobs: int | None) -> list[Any]:
    """Return a fitted clone for each fit. Warnings come back from the workers, and each is given once."""
    if n_jobs is not None and integer(n_jobs, "n_jobs") == 0:
        raise InputError("n_jobs cannot be 0. Give a number of workers, or -1 for one a core.")
    starts = [k for k, fit in enumerate(fits) if not fit.follows]
    chains = [fits[start:end] for start, end in pairwise([*starts, len(fits)])]
    wanted = min(joblib.effective_n_jobs(n_jobs), joblib.cpu_count(), len(chains))
    workers = min(joblib.effective_n_jobs(wanted), len(chains))  # a cluster has its own size, whatever was wanted
    by_chain = joblib.Parallel(n_jobs=wanted)(joblib.delayed(_fit_in_turn)(chain, sample, workers) for chain in chains)
    done = [one for chain in by_chain for one in chain]
    for category, message in dict.fromkeys(warning for _, caught in done for warning in caught):
        names = [fit.name for fit, (_, caught) in zip(fits, done, strict=True) if (category, message) in caught]
        warnings.warn(message if len(names) == len(fits) else f"In {names[0]}: {message}", category, stacklevel=3)
    fitted = [estimator for estimator, _ in done]
    if (gaps := list(filter(None, map(unproved_gap, fitted)))) and max(gaps) > NARROW_GAP:
        warnings.warn(
            f"{len(gaps)} of {len(fits)} fits ended unproved, with gaps up to {max(gaps):.1%}. "
            "Raise time_limit, or ask for a smaller card.",
            UnprovedWarning,
            stacklevel=3,
        )
    return fitted


def unproved_gap(fitted: Any) -> float:
    result = result_of(fitted)
    return 0.0 if result is None or result.status == "optimal" or result._open_tie else result.gap


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise InputError(
            f"A {type(estimator).__name__} cannot be fitted again. Pass an estimator, such as RiskSLIMClassifier()."
        )


def _fit_in_turn(chain: Sequence[Fit], sample: Sample, workers: int) -> list[_Fitted]:
    done: list[_Fitted] = []
    for fit in chain:
        estimator = _sharing_cores(clone(fit.estimator), workers)
        if isinstance(last_step := unwrap(estimator)[0], CardEstimator):
            outcome = last_step._outcome(sample.target, read_weights(sample.weight, len(sample)))
            part = None if fit.rows is None else Part(fit.rows, len(sample))
            last_step._setting = Setting(outcome, part, [card_of(earlier) for earlier, _ in done])
        done.append(_fit(fit._replace(estimator=estimator), sample))
        vars(last_step).pop("_setting", None)
    return done


def _fit(fit: Fit, sample: Sample) -> _Fitted:
    estimator, train = fit.estimator, sample if fit.rows is None else sample.take(fit.rows)
    weights = {} if train.weight is None else {_weight_argument(estimator): train.weight}
    with _ONE_FIT_A_PROCESS, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", UnprovedWarning)
        try:
            with config_context(enable_metadata_routing=False):  # the weights are addressed to their step by name
                estimator.fit(train.X, train.target, **weights)
        except SlimPyomoError as error:
            error.args = (f"In {fit.name}: {error}",)
            raise
    card_of(estimator)
    if getattr(result_of(estimator), "status", None) == "interrupted":
        raise KeyboardInterrupt  # the solve took Ctrl-C for itself, but it was meant for the whole loop
    return estimator, [(warning.category, str(warning.message)) for warning in caught]


def _sharing_cores(estimator: Any, workers: int) -> Any:
    """Give each solver at most its worker's share of this machine's cores, and stop other nested workers."""
    if workers == 1:
        return estimator
    cores, parameters = joblib.cpu_count(), estimator.get_params()
    for name, asked in parameters.items():
        if name.rpartition("__")[2] == "n_jobs" and asked != 0:
            threads = cores if asked is None else asked if asked > 0 else cores + 1 + asked
            is_solver = name.removesuffix("n_jobs") + "time_limit" in parameters
            estimator.set_params(**{name: max(1, min(threads, cores // workers)) if is_solver else 1})
    return estimator


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_weight_argument(estimator[-1])}"
    return _weight_argument(estimator.estimator) if hasattr(estimator, "estimator") else "sample_weight"
