"""A limit on the loss within each group, so that no hospital pays for a card that suits the others."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from slimpyomo.constraints.fairness import describe_grouped, members_by_group
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.decision import Limit, limit_flags, share_of
from slimpyomo.models.parts.expressions import checked_limit
from slimpyomo.models.parts.formulation import fixed_scale
from slimpyomo.models.parts.group_tangents import GroupTangents
from slimpyomo.models.parts.lazy import LazyConstraint


@dataclass(frozen=True, eq=False, repr=False)
class GroupLoss:
    """In each group, the weighted mean loss is at most `limit`.

    On a risk score that is the logistic loss without any ridge, which is held by cutting planes. On a card that only
    decides, it is the share of the group's rows that are wrong.

    Parameters
    ----------
    groups : array-like or str
        The group of each training row, with at most 20 groups. An estimator also takes the name of a column.
    limit : float or mutable Param
        The most loss in any group.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.metrics import log_loss
    >>> from slimpyomo.constraints import GroupLoss
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[GroupLoss("sex", 0.6)]).fit(X, y > 140)
    >>> all(log_loss(y[rows.index] > 140, score.predict_proba(rows)) <= 0.6 for _, rows in X.groupby("sex"))
    True
    """

    groups: Any
    limit: Any

    __repr__ = describe_grouped

    def __post_init__(self) -> None:
        checked_limit(self.limit, "The limit of GroupLoss", low=0)

    def __call__(self, block: Any) -> None:
        m, doc = block.model(), "Each group's mean loss is within the limit."
        if not isinstance(data := m.data, Dataset):
            raise InputError(
                "GroupLoss needs the labels, to measure a group apart. Use a factory that takes a Dataset."
            )
        shares = [share_of(data, members) for members in members_by_group(data, self.groups, least=1).values()]
        if m.formulation.gives_risks:
            fixed_scale(block)
            by_label = [
                [np.bincount(data.merged.index, share * rows) for share in shares] for rows in (data.y, ~data.y)
            ]
            positive, negative = np.array(by_label)
            block.limit = LazyConstraint(GroupTangents(m, positive, negative, self.limit), doc=doc)
            return
        alone = np.eye(len(shares)).tolist()
        limits = [
            Limit(-math.inf, own, self.limit - float(share @ data.y)) for own, share in zip(alone, shares, strict=True)
        ]
        block.limit = limit_flags(block, [np.where(data.y, -share, share) for share in shares], limits, 0.5, doc)
