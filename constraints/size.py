"""Limits on how much a card asks."""

from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from slimpyomo.constraints.names import Names, keep_names
from slimpyomo.data.checks import whole_number


@dataclass(frozen=True)
class _Limit:
    k: int

    def __post_init__(self) -> None:
        whole_number(self.k, f"The limit of {type(self).__name__}", low=0)


class MaxSize(_Limit):
    """At most `k` features have points."""

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(expr=block.model().size <= self.k)


class MinSize(_Limit):
    """At least `k` features have points."""

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(expr=block.model().size >= self.k)


class MaxSources(_Limit):
    """The card draws on at most `k` source variables, however many lines each has."""

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(expr=pyo.quicksum(block.model().asked.values()) <= self.k)


@dataclass(frozen=True)
class MaxCutsPerSource(_Limit):
    """Each source variable, or each of those named, has at most `k` lines on the card."""

    sources: Names | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sources is not None:
            keep_names(self, "sources")

    def __call__(self, block: Any) -> None:
        m = block.model()
        named = m.SOURCES if self.sources is None else [m.data.sources[m.data.features_of(s)[0]] for s in self.sources]

        @block.Constraint(list(dict.fromkeys(named)))
        def limit(_: Any, source: str) -> Any:
            lines = [m.selected[j] for j, origin in m.data.sources.items() if origin == source]
            return pyo.quicksum(lines) <= self.k * m.asked[source]
