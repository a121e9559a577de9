"""A score for ordered grades."""

from dataclasses import dataclass, field

from slimpyomo.cards.staged_card import StagedCard


@dataclass(frozen=True, repr=False)
class GradeCard(StagedCard):
    """Integer points for a few features, and the probability of each of some ordered grades.

    For a row that has reached grade k, the chance of going beyond it is ``logistic(scale * (total + intercepts[k]))``.

    Attributes
    ----------
    classes : tuple
        The grades, from low to high.
    intercepts : tuple of float
        One for each grade but the highest. One is infinite if all training rows went the same way there.
    observed : tuple
        For each of the `bands`, the share of each grade.
    horizons, time, competing
        Empty.
    points, offsets, reason_codes, scale, kind, outcome, columns, numeric, cuts, bands, counts
        As in `Scorecard`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> card = sp.GradeCard({"fever": 2}, intercepts=(-1, -2), classes=("mild", "moderate", "severe"))
    >>> card.predict_proba({"fever": 1}).round(2).tolist()
    [[0.27, 0.37, 0.37]]
    """

    KINDS = ("ordinal",)

    kind: str = field(default="ordinal", kw_only=True)
