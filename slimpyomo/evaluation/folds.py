"""Which rows each fit gets: folds and resamples, in which the rows of a group stay together."""

import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from slimpyomo.data.checks import integer
from slimpyomo.data.columns import plain
from slimpyomo.errors import InputError
from slimpyomo.evaluation.sample import Positions, Sample

Folds = Sequence[tuple[Positions, Positions]]

_FOR_SUBGROUPS = "To measure subgroups that the folds may split, pass them as subgroups=."


def split(sample: Sample, cv: Any, seed: int) -> Folds:
    positions, labels, groups = np.arange(len(sample)), pd.factorize(sample.y)[0], sample.group_codes()
    if isinstance(cv, Real | str) or cv is None:
        pairs = _stratified(sample, integer(cv, "cv", low=2), integer(seed, "seed", 0, 2**32 - 1))
    elif hasattr(cv, "split"):
        try:
            pairs = list(cv.split(sample.X, labels) if groups is None else cv.split(sample.X, labels, groups))
        except ValueError as error:
            raise InputError(f"{type(cv).__name__} cannot split these rows: {error} Check cv and groups.") from error
    else:
        pairs = cv
    folds = [(positions[train], positions[test]) for train, test in pairs]
    if not folds:
        raise InputError("cv yields no folds. If it is a generator, it may be used up: pass a list.")
    if any(np.isin(test, train).any() for train, test in folds):
        raise InputError("cv tests a fold on rows that it was trained on. Keep the two apart.")
    if np.bincount(np.concatenate([test for _, test in folds])).max() > 1:
        raise InputError("cv tests some rows twice, which would narrow the intervals. Use folds that do not overlap.")
    if groups is not None and any(np.isin(groups[test], groups[train]).any() for train, test in folds):
        raise InputError(f"cv splits a group over folds. Give a number of folds, or a GroupKFold. {_FOR_SUBGROUPS}")
    return folds


def _stratified(sample: Sample, count: int, seed: int) -> Folds:
    sizes, groups = sample.y.value_counts().loc[lambda sizes: sizes > 0], sample.group_codes()
    has_two_labels = len(sizes) <= 2 and sample.time is None
    if (sizes.min() if has_two_labels else sizes.max()) < count:
        raise InputError(
            f"The class {plain(sizes.idxmin())!r} has {sizes.min()} rows, too few for {count} folds. "
            "Use fewer folds, or more rows."
        )
    if groups is not None and groups.max() + 1 < count:
        raise InputError(
            f"A group stays in one fold, and {groups.max() + 1} groups are too few for {count} folds. "
            f"Use fewer folds. {_FOR_SUBGROUPS}"
        )
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a rare grade need not be in every fold
        folds = splitter.split(sample.X, pd.factorize(sample.y)[0], groups)
        return [(train, test) for train, test in folds if len(test)]


def resample(sample: Sample, count: int, seed: int) -> list[Positions]:
    """Draw rows, or whole groups, with replacement within each class. A group counts under its rarest label."""
    random, labels, groups = np.random.default_rng(seed), pd.factorize(sample.y)[0], sample.group_codes()
    if groups is None:
        groups, label_of_group = np.arange(len(sample)), labels
    else:
        rarest_first = np.argsort(np.bincount(labels)[labels], kind="stable")
        label_of_group = labels[rarest_first][np.unique(groups[rarest_first], return_index=True)[1]]
    classes = [np.flatnonzero(label_of_group == label) for label in np.unique(label_of_group)]
    draws = (np.concatenate([random.choice(members, len(members)) for members in classes]) for _ in range(count))
    times_drawn = (np.bincount(draw, minlength=len(label_of_group)) for draw in draws)
    return [np.repeat(np.arange(len(sample)), times[groups]) for times in times_drawn]
