"""Which features may or must appear together. A column's name stands for any of its lines, counted once."""

from dataclasses import dataclass
from typing import Any, cast

import pyomo.environ as pyo

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.constraints.names import Names, keep_names, on_card
from slimpyomo.models.parts.expressions import checked_limit


@dataclass(frozen=True)
class _Count:
    n: int
    features: Names

    def __post_init__(self) -> None:
        checked_limit(self.n, f"The count of {type(self).__name__}", low=0, is_count=True)
        keep_names(self, "features")


class AtMost(_Count):
    """At most `n` of these features are on the card.

    Parameters
    ----------
    n : int
        The most that the card may have.
    features : str or list of str
        Features, or columns. A column stands for any of its lines, and counts once.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import AtMost
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[AtMost(1, ["bmi", "s5"])])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bp >= 108': 1, 's5 >= 4.6': 2}
    """

    def __call__(self, block: Any) -> None:
        block.count = pyo.Constraint(
            expr=sum(on_card(block, self.features)) <= self.n, doc="At most so many of the features are on the card."
        )


class AtLeast(_Count):
    """At least `n` of these features are on the card.

    Parameters
    ----------
    n : int
        The fewest that the card may have.
    features : str or list of str
        Features, or columns. A column stands for any of its lines, and counts once.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import AtLeast
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[AtLeast(1, ["age", "bp"])])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bp >= 108': 1, 's5 >= 4.6': 2}
    """

    def __call__(self, block: Any) -> None:
        block.count = pyo.Constraint(
            expr=sum(on_card(block, self.features)) >= self.n, doc="At least so many of the features are on the card."
        )


class Exactly(_Count):
    """Exactly `n` of these features are on the card.

    Parameters
    ----------
    n : int
        The number that the card must have.
    features : str or list of str
        Features, or columns. A column stands for any of its lines, and counts once.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Exactly
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[Exactly(1, ["bmi", "s5"])])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bp >= 108': 1, 's5 >= 4.6': 2}
    """

    def __call__(self, block: Any) -> None:
        block.count = pyo.Constraint(
            expr=sum(on_card(block, self.features)) == self.n, doc="Exactly so many of the features are on the card."
        )


@dataclass(frozen=True)
class _Listed:
    features: Names

    def __post_init__(self) -> None:
        keep_names(self, "features")


class Require(_Listed):
    """All of these features are on the card.

    Parameters
    ----------
    features : str or list of str
        Features, or columns. A column stands for any of its lines, and counts once.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Require
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[Require("age >= 60")])
    >>> score.fit(X, y > 140).scorecard_.points
    {'age >= 60': 1, 'bmi >= 27': 2}
    """

    def __call__(self, block: Any) -> None:
        block.present = pyo.ConstraintList(
            rule=[binary == 1 for binary in on_card(block, self.features)], doc="Each required feature is on the card."
        )


class Forbid(_Listed):
    """None of these features is on the card.

    Parameters
    ----------
    features : str or list of str
        Features, or columns. A column stands for any of its lines, and counts once.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Forbid
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[Forbid("s5")])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bmi >= 27': 2, 'bp >= 108': 1}
    """

    def __call__(self, block: Any) -> None:
        block.absent = pyo.ConstraintList(
            rule=[binary == 0 for binary in on_card(block, self.features)], doc="No forbidden feature is on the card."
        )


@dataclass(frozen=True)
class KeepFeatures:
    """The card has these features and no others, with any points. Pass a card to refit its points.

    Parameters
    ----------
    features : Scorecard, str or list of str
        The features to keep, or a card that has them.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import KeepFeatures
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[KeepFeatures(["age >= 60", "bmi >= 30"])])
    >>> score.fit(X, y > 140).scorecard_.points
    {'age >= 60': 1, 'bmi >= 30': 2}
    """

    features: Scorecard | Names

    def __post_init__(self) -> None:
        if isinstance(self.features, Scorecard):
            object.__setattr__(self, "features", tuple(self.features.points))
        keep_names(self, "features", may_be_empty=True)

    def __call__(self, block: Any) -> None:
        m, names = block.model(), cast(tuple[str, ...], self.features)
        kept = {j for name in names for j in m.data.features_of(name)}
        block.present = pyo.ConstraintList(
            rule=[binary == 1 for binary in on_card(block, names)], doc="Each kept feature is on the card."
        )
        block.absent = pyo.ConstraintList(
            rule=[m.selected[j] == 0 for j in m.FEATURES if j not in kept], doc="No other feature is on the card."
        )


@dataclass(frozen=True)
class Implies:
    """If `feature` is on the card, so are all of `features`.

    Parameters
    ----------
    feature : str
        The feature or column that needs the others.
    features : str or list of str
        Features, or columns. A column stands for any of its lines, and counts once.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Implies
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(3, constraints=[Implies("s5", "s3")])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bmi >= 27': 1, 's3 >= 58': -1, 's5 >= 4.6': 2}
    """

    feature: str
    features: Names

    def __post_init__(self) -> None:
        keep_names(self, "features")

    def __call__(self, block: Any) -> None:
        (trigger,) = on_card(block, str(self.feature))
        block.needs = pyo.ConstraintList(
            rule=[trigger <= needed for needed in on_card(block, self.features)],
            doc="If the feature is on the card, so is each that it needs.",
        )


@dataclass(frozen=True)
class EitherOr:
    """The card may draw on the `first` group or on the `second`, but not on both.

    Parameters
    ----------
    first, second : str or list of str
        The features or columns of each group.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import EitherOr
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[EitherOr(["bmi", "bp"], ["s3", "s5"])])
    >>> score.fit(X, y > 140).scorecard_.points
    {'s3 >= 58': -1, 's5 >= 4.6': 2}
    """

    first: Names
    second: Names

    def __post_init__(self) -> None:
        keep_names(self, "first")
        keep_names(self, "second")

    def __call__(self, block: Any) -> None:
        block.takes_first = pyo.Var(
            within=pyo.Binary, doc="Whether the card may draw on the first group, and not on the second."
        )
        block.first = pyo.ConstraintList(
            rule=[x <= block.takes_first for x in on_card(block, self.first)],
            doc="A feature of the first group needs that group to be chosen.",
        )
        block.second = pyo.ConstraintList(
            rule=[x <= 1 - block.takes_first for x in on_card(block, self.second)],
            doc="A feature of the second group needs that group to be chosen.",
        )
