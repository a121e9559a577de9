"""Which features may or must appear together. A source's name stands for any of its lines, counted once."""

from dataclasses import dataclass
from typing import Any, cast

import pyomo.environ as pyo

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.constraints.names import Names, keep_names, on_card
from slimpyomo.data.checks import whole_number


@dataclass(frozen=True)
class _Count:
    n: int
    features: Names

    def __post_init__(self) -> None:
        whole_number(self.n, f"The count of {type(self).__name__}", low=0)
        keep_names(self, "features")


class AtMost(_Count):
    """At most `n` of these features are on the card."""

    def __call__(self, block: Any) -> None:
        block.count = pyo.Constraint(expr=sum(on_card(block, self.features)) <= self.n)


class AtLeast(_Count):
    """At least `n` of these features are on the card."""

    def __call__(self, block: Any) -> None:
        block.count = pyo.Constraint(expr=sum(on_card(block, self.features)) >= self.n)


class Exactly(_Count):
    """Exactly `n` of these features are on the card."""

    def __call__(self, block: Any) -> None:
        block.count = pyo.Constraint(expr=sum(on_card(block, self.features)) == self.n)


@dataclass(frozen=True)
class _Listed:
    features: Names

    def __post_init__(self) -> None:
        keep_names(self, "features")


class Require(_Listed):
    """All of these features are on the card."""

    def __call__(self, block: Any) -> None:
        block.present = pyo.ConstraintList(rule=[binary == 1 for binary in on_card(block, self.features)])


class Forbid(_Listed):
    """None of these features is on the card."""

    def __call__(self, block: Any) -> None:
        block.absent = pyo.ConstraintList(rule=[binary == 0 for binary in on_card(block, self.features)])


@dataclass(frozen=True)
class KeepFeatures:
    """The card has these features and no others, with any points. Pass a card to refit its points."""

    features: Scorecard | Names

    def __post_init__(self) -> None:
        if isinstance(self.features, Scorecard):
            object.__setattr__(self, "features", tuple(self.features.points))
        keep_names(self, "features", may_be_empty=True)

    def __call__(self, block: Any) -> None:
        m, names = block.model(), cast(tuple[str, ...], self.features)
        kept = {j for name in names for j in m.data.features_of(name)}
        block.present = pyo.ConstraintList(rule=[binary == 1 for binary in on_card(block, names)])
        block.absent = pyo.ConstraintList(rule=[m.selected[j] == 0 for j in m.FEATURES if j not in kept])


@dataclass(frozen=True)
class Implies:
    """If `feature` is on the card, so are all of `features`."""

    feature: str
    features: Names

    def __post_init__(self) -> None:
        keep_names(self, "features")

    def __call__(self, block: Any) -> None:
        (trigger,) = on_card(block, str(self.feature))
        block.needs = pyo.ConstraintList(rule=[trigger <= needed for needed in on_card(block, self.features)])


@dataclass(frozen=True)
class EitherOr:
    """The card may draw on the `first` group or on the `second`, but not on both."""

    first: Names
    second: Names

    def __post_init__(self) -> None:
        keep_names(self, "first")
        keep_names(self, "second")

    def __call__(self, block: Any) -> None:
        block.takes_first = pyo.Var(within=pyo.Binary)
        block.first = pyo.ConstraintList(rule=[x <= block.takes_first for x in on_card(block, self.first)])
        block.second = pyo.ConstraintList(rule=[x <= 1 - block.takes_first for x in on_card(block, self.second)])
