"""Limits on how much a card asks."""

from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from slimpyomo.constraints.names import Names, keep_names
from slimpyomo.data.checks import whole_number
from slimpyomo.errors import InputError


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


class _LimitOnRules(_Limit):
    def _model(self, block: Any) -> Any:
        if block.model().formulation.kind != "rules":
            raise InputError(f"{type(self).__name__} is for rule sets. On a score, use MaxSize.")
        return block.model()


class MaxRules(_LimitOnRules):
    """A rule set has at most `k` rules."""

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(expr=self._model(block).rule_count <= self.k)


class MaxConditions(_LimitOnRules):
    """Each rule of a rule set has at most `k` conditions."""

    def __call__(self, block: Any) -> None:
        block.limit = pyo.Constraint(expr=self._model(block).longest <= self.k)


@dataclass(frozen=True)
class _LimitPerSource(_Limit):
    sources: Names | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sources is not None:
            keep_names(self, "sources")

    def _limit(self, block: Any, by_feature: Any) -> None:
        m = block.model()
        named = m.SOURCES if self.sources is None else [m.data.sources[m.data.features_of(s)[0]] for s in self.sources]
        block.limit = pyo.Constraint(list(dict.fromkeys(named)))
        for source in block.limit.index_set():
            lines = [by_feature[j] for j, origin in m.data.sources.items() if origin == source]
            block.limit[source] = pyo.quicksum(lines) <= self.k * m.asked[source]


class MaxCutsPerSource(_LimitPerSource):
    """Each source variable, or each of those named, has at most `k` lines on the card."""

    def __call__(self, block: Any) -> None:
        self._limit(block, block.model().selected)


class MaxPointsPerSource(_LimitPerSource):
    """The points of each source's lines add up to at most `k`. On a Likert scale, that caps a question's total."""

    def __call__(self, block: Any) -> None:
        self._limit(block, block.model().points)
