"""What printing, reasons and Boolean rules read from a `Scorecard`, which calls them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from slimpyomo.cards.bands import Band
from slimpyomo.cards.column_bands import ColumnCounts
from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut


@dataclass(frozen=True, match_args=False)  # which makes the attributes read-only
class Score(Protocol):
    kind: str
    classes: tuple[Any, Any]
    outcome: str
    columns: tuple[str, ...]
    cuts: Mapping[str, Cut]
    bands: tuple[Band, ...]
    points: Mapping[str, int]
    intercept: float
    scale: float
    numeric: tuple[str, ...]
    counts: Mapping[str, ColumnCounts]

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    def risk(self, total: Any) -> Floats: ...
