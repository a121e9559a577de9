"""Heavy sets as a family. A candidate is one conjunction, and the search minimizes minus its value."""

import math
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.drivers.core.family import Family
from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.drivers.core.search import DEFAULT_GAP, Search
from slimpyomo.drivers.core.standard_form import StandardForm
from slimpyomo.drivers.core.verify import certificate, require, verify
from slimpyomo.drivers.cuts.cpa import run_cpa
from slimpyomo.drivers.cuts.master import Master
from slimpyomo.drivers.regions.result import HeavySet
from slimpyomo.drivers.regions.search import best_conjunction
from slimpyomo.drivers.rules.standard_form import rules_of
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import LOW
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.region import Region
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.solvers.base import Solver


@dataclass(eq=False)
class _RegionStandardForm(StandardForm):
    """The variables begin with `selected`, `inside`, and any `average` and `share`."""

    def settle(self, candidate: Rule) -> tuple[float, list[tuple[Any, Any]]]:
        region = self.linearized.formulation
        inside, value = region.holds[:, list(candidate)].all(axis=1), region.value(candidate)
        average = max(value, self.box[LOW, len(region.features) + len(inside)]) if region.goal == "average" else None
        values = np.r_[
            np.isin(np.arange(len(region.features)), candidate),
            inside,
            *([] if average is None else [average, average * inside]),
        ]
        return -value, [(slice(0, len(values)), values)]

    def shown(self, candidate: Rule) -> nullcontext[RuleSet]:
        return nullcontext(self.card(candidate))

    def implied_by(self) -> Any:
        region = self.linearized.formulation
        return region.features, region.holds, region.weights, region.counts

    def card(self, candidate: Rule) -> RuleSet:
        return _as_rule_set(self.linearized.formulation, candidate)

    def candidate_of(self, card: RuleSet) -> Rule | None:
        rules = rules_of(card, "dnf", self.linearized.formulation.features)
        return rules[0] if rules and len(rules) == 1 else None


class RegionSearch(Search):
    """Without a model, as under `heavy_set`, it has no reading, and the region's own limits are all that count."""

    def __init__(self, standard_form: StandardForm | None, *terms: Any, region: Region | None = None) -> None:
        super().__init__(standard_form, *terms)
        self.region: Region = region or self.standard_form.linearized.formulation
        self.unit = float(np.abs(self.region.weights).mean()) or 1.0
        self.resolution = DEFAULT_GAP * self.unit
        self.bound = -_bound_without_conditions(self.region)

    @property
    def gap_to_close(self) -> float:
        return 0.0 if self.settings.gap <= DEFAULT_GAP else self.settings.gap

    def complete(self, candidate: Rule) -> Completion | None:
        value = self.region.value(candidate) if candidate else -math.inf
        if value == -math.inf:
            return None
        return super().complete(candidate) if self.standard_form else Completion(candidate, np.zeros(0), -value, -value)

    def search_compiled(self) -> None:
        rule, is_complete = best_conjunction(self.region, self.settings.threads, self.clock)
        self.note_step("beam > exact search")
        require(not rule or self.complete(rule) is not None, "its rows")
        self.offer(rule)
        if is_complete:
            self.raise_bound(self.objective)

    def result(self) -> HeavySet:
        assert self.best is not None
        region, rule = self.region, self.best.candidate
        if self.standard_form:
            verify(self, self.best.values)
        inside, value, shared = region.holds[:, rule].all(axis=1), region.value(rule), certificate(self, self.best.loss)
        require(abs(value + self.objective) <= self.resolution, "its value")
        size, rows = int(region.counts[inside].sum()), int(region.counts.sum())
        total = float(region.weights[inside].sum())
        sign = -1 if region.goal == "reduced cost" else 1
        return HeavySet(
            conditions=tuple(region.features[j] for j in rule),
            rule_set=_as_rule_set(region, rule),
            size=size,
            rows=rows,
            total=total,
            average=total / size if size else math.nan,
            average_elsewhere=float(region.weights[~inside].sum()) / (rows - size) if size < rows else math.nan,
            goal=region.goal,
            objective=sign * value,
            bound=sign * (-shared["lower_bound"] if shared["gap"] else value),
            scope=scope_of(region),
            route=" > ".join(self.steps),
            **{name: shared[name] for name in ("gap", "status", "seconds", "blocks", "solver")},
        )


class _RegionMaster(Master):
    def candidate_in(self, values: Floats) -> Rule:
        return tuple(np.flatnonzero(self.point_in(values)).tolist())


def _read(linearized: Linearized) -> StandardForm:
    model, region = linearized.model, linearized.formulation
    if edited := region.edited_core():
        raise InputError(f"{edited[0].name} was changed or switched off. Rebuild the model, and add blocks instead.")
    if model.objective.is_minimizing() != (region.goal == "reduced cost"):
        raise InputError("The objective's sense was reversed. Restore it, and negate the weights instead.")
    if priced := linearized.priced_blocks():
        raise InputError(
            f"{priced[0].name} has a cost, which a heavy set cannot weigh against its rows. Use a limit instead."
        )
    names = ["selected", "inside"]
    if region.goal == "average":
        names += ["average", "share"]
    settled = [part.values() for part in map(model.component, names)]
    links = [
        part.values()
        for part in map(model.component, ("failing_excludes", "meeting_all_includes", "share_is_product"))
        if part is not None
    ]
    return _RegionStandardForm.read(linearized, chain(*settled), implied=chain(*links))


def _solve(search: RegionSearch, solver: Solver, method: str) -> None:
    standard_form, region = search.standard_form, search.region
    built = np.array([region.built_bounds.get(variable, (0, 0)) for variable in standard_form.variables], np.float64).T
    if method == "auto" and not standard_form.blocks and np.array_equal(built, standard_form.box):
        search.search_compiled()
        return
    search.note_step(f"IP ({solver.name})", solver.name)
    program, selected = standard_form.in_full().with_integers_tightened(), np.arange(len(region.features))
    magnification = (1e3 if region.goal == "average" else 1) / search.unit
    run_cpa(_RegionMaster(search, solver, program, selected, magnification, bound_source=""))


def _as_rule_set(region: Region, rule: Rule) -> RuleSet:
    conditions = tuple((region.features[j], True) for j in rule)
    return RuleSet((conditions,), classes=(False, True), cuts=region.cuts, columns=region.columns or region.features)


def scope_of(region: Region) -> str:
    sizes = "" if region.goal == "reduced cost" else f" and {region.least:,} to {region.most:,} rows"
    conditions = "conditions" if region.longest > 1 else "condition"
    return f"up to {region.longest} {conditions}{sizes}"


def _bound_without_conditions(region: Region) -> float:
    """Return the value of the best set of rows, whether or not conditions describe it."""
    if region.goal == "reduced cost":
        return float(np.maximum(-region.weights, 0).sum() - 2 * region.price)
    totals = np.sort(np.repeat(region.weights / region.counts, region.counts.astype(int)))[::-1].cumsum()
    values = totals / np.arange(1, len(totals) + 1) if region.goal == "average" else totals
    return float(values[region.least - 1 : region.most].max())


REGIONS = Family(
    "rules", _read, RegionSearch, _solve, RegionSearch.result, "region", "the limits on its size and conditions"
)
