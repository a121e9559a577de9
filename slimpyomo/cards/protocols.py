"""What printing, reasons and Boolean rules read from a card with points, which calls them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from slimpyomo.cards.bands import Band
from slimpyomo.cards.columns import Column
from slimpyomo.cards.credit import CreditScale
from slimpyomo.cards.layout import Section
from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.outcomes.base import Outcome


@dataclass(frozen=True, match_args=False)  # which makes the attributes read-only
class Points(Protocol):
    kind: str
    classes: tuple[Any, ...]
    outcome: str
    columns: tuple[str, ...]
    cuts: Mapping[str, Cut]
    bands: tuple[Band, ...]
    points: Mapping[str, int]
    scale: float
    numeric: tuple[str, ...]
    reason_codes: Mapping[str, tuple[str, str]]

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    def sections(self) -> list[Section]: ...

    @property
    def _columns(self) -> Mapping[str, Column]: ...

    @property
    def _outcome(self) -> Outcome: ...

    @property
    def _offset(self) -> int: ...

    @property
    def _gives_risks(self) -> bool: ...


@dataclass(frozen=True, match_args=False)
class Score(Points, Protocol):
    intercept: float
    decision_total: float | None
    strata: Mapping[Any, float]
    credit: CreditScale | None

    @property
    def _edges(self) -> tuple[float, ...]: ...

    @property
    def boundary(self) -> float: ...

    @property
    def cutoff(self) -> float | None: ...

    def risk(self, total: Any) -> Floats: ...
