"""Limits on how differently the card treats groups. `groups` has one label for each training row.

Each limit holds between every two groups. `threshold` is as in the error-rate blocks.
"""

import math
from dataclasses import dataclass, field, fields
from itertools import permutations
from typing import Any

import pandas as pd
import pyomo.environ as pyo
from numpy.typing import NDArray

from slimpyomo.data.columns import plain, row_name
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.decision import Limit, limit_flags, share_of
from slimpyomo.models.parts.expressions import checked_limit, weighted_sum
from slimpyomo.models.parts.rule_master import RuleMaster

MOST_GROUPS = 20


def members_by_group(data: Dataset, groups: Any, least: int = 2) -> dict[Any, NDArray[Any]]:
    """Return a mask of each group's rows. Every category of a categorical counts as a group."""
    labels = data.by_row(groups)
    if labels.isna().any():
        row = row_name(labels, int(labels.isna().to_numpy().argmax()))
        raise InputError(f"groups has no label in row {row}. Give such rows a group of their own, or drop them.")
    names = labels.cat.categories if isinstance(labels.dtype, pd.CategoricalDtype) else labels.unique()
    if not least <= len(names) <= MOST_GROUPS:
        raise InputError(f"groups has {len(names)} distinct labels. Use from {least} to {MOST_GROUPS} groups.")
    members = {plain(name): (labels == name).to_numpy(bool) for name in names}
    for name, mask in members.items():
        if not data.sample_weight[mask].any():
            raise InputError(f"The group {name!r} is empty, or has no weight. Remove it from the groups.")
    return members


def describe_grouped(block_rule: Any) -> str:
    """Return a block rule's repr, with its groups counted instead of listed."""
    groups = repr(block_rule.groups) if isinstance(block_rule.groups, str) else f"<{len(block_rule.groups)} rows>"
    ordered = sorted(fields(block_rule)[1:], key=lambda option: bool(option.kw_only))
    others = "".join(f", {option.name}={getattr(block_rule, option.name)!r}" for option in ordered)
    return f"{type(block_rule).__name__}(groups={groups}{others})"


@dataclass(frozen=True, eq=False, repr=False)
class _Grouped:
    groups: Any
    threshold: float | None = field(default=None, kw_only=True)

    __repr__ = describe_grouped

    def _between_groups(
        self, block: Any, positive: bool | None, doc: str, ratio: float = 1.0, slack: float = 0.0
    ) -> Any:
        """Hold each group's flagged share, within one class or over both, to `ratio` times any other's less `slack`."""
        data, shares = block.model().data, []
        for name, members in members_by_group(data, self.groups).items():
            among = members if positive is None else members & (data.y == positive)
            if not data.sample_weight[among].any():
                kind, label = ("positives", data.classes[1]) if positive else ("negatives", data.classes[0])
                raise InputError(
                    f"The group {name!r} has no {kind} ({label!r}), so no such rate. Merge it with another."
                )
            shares.append(share_of(data, among))
        pairs = permutations(places := range(len(shares)), 2)
        weights = [[{one: 1.0, other: -ratio}.get(k, 0.0) for k in places] for one, other in pairs]
        limits = [Limit(-slack, own, math.inf) for own in weights]
        return limit_flags(block, shares, limits, self.threshold, doc)


@dataclass(frozen=True, eq=False, repr=False)
class DisparateImpact(_Grouped):
    """Each group is flagged at no less than `ratio` times the rate of any other: 0.8 is the four-fifths rule.

    Parameters
    ----------
    groups : array-like or str
        The group of each training row, with at most 20 groups. An estimator also takes the name of a column.
    ratio : float
        The least ratio between two groups' rates, from 0 to 1.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import DisparateImpact
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[DisparateImpact("sex", 0.9)]).fit(X, y > 140).predict(X)
    >>> rows = X.assign(flagged=flagged)
    >>> rows.groupby("sex")["flagged"].mean().round(2).tolist()
    [0.47, 0.51]
    """

    ratio: float

    def __post_init__(self) -> None:
        checked_limit(self.ratio, "ratio", 0, 1)

    def __call__(self, block: Any) -> None:
        block.parity = self._between_groups(
            block, None, ratio=self.ratio, doc="No group is flagged far less often than another."
        )


@dataclass(frozen=True, eq=False, repr=False)
class EqualOpportunity(_Grouped):
    """The groups' true positive rates differ by at most `tolerance`.

    Parameters
    ----------
    groups : array-like or str
        The group of each training row, with at most 20 groups. An estimator also takes the name of a column.
    tolerance : float
        The largest difference between two groups' rates.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import EqualOpportunity
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[EqualOpportunity("sex", 0.03)]).fit(X, y > 140).predict(X)
    >>> rows = X.assign(flagged=flagged)
    >>> rows[y > 140].groupby("sex")["flagged"].mean().round(2).tolist()
    [0.57, 0.6]
    """

    tolerance: float

    def __post_init__(self) -> None:
        checked_limit(self.tolerance, "tolerance", 0, 1)

    def __call__(self, block: Any) -> None:
        block.close_tpr = self._between_groups(
            block, True, slack=self.tolerance, doc="The groups' true positive rates are close."
        )


class EqualizedOdds(EqualOpportunity):
    """The groups' true positive rates, and their false positive rates, differ by at most `tolerance`.

    Under the Hamming loss so do the rates that count a mistake once for each rule that makes it (Dash, 2023).

    Parameters
    ----------
    groups : array-like or str
        The group of each training row, with at most 20 groups. An estimator also takes the name of a column.
    tolerance : float
        The largest difference between two groups' rates.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import EqualizedOdds
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[EqualizedOdds("sex", 0.05)]).fit(X, y > 140).predict(X)
    >>> rows = X.assign(flagged=flagged, positive=y > 140)
    >>> rows.groupby(["positive", "sex"])["flagged"].mean().round(2).tolist()
    [0.19, 0.15, 0.58, 0.62]
    """

    def __call__(self, block: Any) -> None:
        super().__call__(block)
        block.close_fpr = self._between_groups(
            block, False, slack=self.tolerance, doc="The groups' false positive rates are close."
        )
        m = block.model()
        if isinstance(m.formulation, RuleMaster) and m.formulation.is_hamming:
            weights, hits = m.data.sample_weight * (m.data.y == (m.formulation.form == "cnf")), m.formulation.hits(m)
            shares = [weights * members for members in members_by_group(m.data, self.groups).values()]
            rates = [weighted_sum((share / share.sum()).tolist(), hits) for share in shares]
            block.close_hits = pyo.ConstraintList(
                rule=[a - b <= self.tolerance for a, b in permutations(rates, 2)],
                doc="The groups' mistakes, counted once for each rule that makes them, are close in rate.",
            )
