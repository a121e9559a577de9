"""The state of one solve for a rule set: the best one that the model accepts, the bound, and the rules seen."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.cards.rule_set import RuleSet, fitted_rule_set
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.program import TOLERANCE, least_activity
from slimpyomo.drivers.result import TracePoint, relative_gap
from slimpyomo.drivers.rules.reading import COMPLEXITY, LOSS, RuleSnapshot
from slimpyomo.drivers.scores.search import DEFAULT_GAP, Settings
from slimpyomo.errors import InputError, VerificationError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.models.parts.rule_pool import Rule
from slimpyomo.solvers.matrix import minimize


class Accepted(NamedTuple):
    """A rule set that the model allows, with the cheapest values for the variables of the snapshot's program."""

    rules: tuple[Rule, ...]
    values: Floats
    objective: float


class RuleSearch:
    def __init__(
        self,
        snapshot: RuleSnapshot,
        settings: Settings,
        clock: Clock,
        show: Callable[[TracePoint], None] = lambda point: None,
    ) -> None:
        self.snapshot, self.settings, self.clock = snapshot, settings, clock
        self.best: Accepted | None = None
        self.pool: dict[Rule, None] = {}  # candidates for the IP, the most recently useful last
        self.steps: list[str] = []
        self.trace: list[TracePoint] = []
        self.bound, self.bound_source = math.inf, "the best prediction for each distinct row"
        self._show, self._shown_at = show, -math.inf
        self._position = {name: j for j, name in enumerate(snapshot.data.features)}
        if snapshot.box is None:
            return
        program, (once, each, rest, cap) = snapshot.program, snapshot.gauges
        # Every objective is a multiple of `step`, unless that is 0. `unit` is what a typical row is worth.
        self.step = snapshot.master.step * program.cost[LOSS] * (not program.cost[1:].any() and not program.offset)
        costs = np.abs(np.r_[once[0], each[0]])
        self.unit = float(np.median(costs[costs > 1e-15])) if (costs > 1e-15).any() else 1e-3
        ends = [np.zeros(once.shape[1]), once[0] + each[0], once[0] + snapshot.most_rules * each[0]]
        self.ceiling = float(np.max(ends, axis=0).sum() - least_activity(-rest, snapshot.box)[0] - cap[0])
        self.least = float(np.min(ends, axis=0).sum() + least_activity(rest, snapshot.box)[0] - cap[0])
        self.bound = self.rounded(self.least)

    @property
    def objective(self) -> float:
        return math.inf if self.best is None else self.best.objective

    @property
    def is_proved(self) -> bool:
        return self.is_enough(self.bound)

    @property
    def is_over(self) -> bool:
        return self.is_proved or self.clock.expired

    def is_enough(self, bound: float) -> bool:
        if bound == math.inf or self.best is None:
            return bound == math.inf
        return relative_gap(self.objective, self.rounded(bound)) <= self.settings.gap

    def rounded(self, bound: float) -> float:
        return self.step * math.ceil(bound / self.step - 1e-6) if self.step and math.isfinite(bound) else bound

    def raise_bound(self, bound: float, source: str) -> None:
        """Take a lower bound on the objective of every allowed rule set."""
        bound = math.inf if bound > self.ceiling + 1e-6 else self.rounded(bound)
        if bound > self.objective + DEFAULT_GAP * abs(self.objective) + 1e-9:
            raise VerificationError(
                f"A bound of {bound:.9g} was claimed, but a verified rule set attains {self.objective:.9g}. "
                "Rescale very large weights or rows, or try another solver."
            )
        if bound > self.bound:
            self.bound, self.bound_source = bound, source
            self.report(always=True)

    def remember(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self.pool[rule] = self.pool.pop(rule, None)

    def offer(self, rules: Iterable[Rule]) -> Accepted | None:
        """Judge a rule set, and keep it if it is the best. Of two that tie, the less complex is better."""
        accepted = self._judge(tuple(sorted(set(rules))) if self.snapshot.prefers_less else self.as_printed(rules))
        if accepted is not None:
            gain = self.objective - accepted.objective
            is_simpler = self.best is not None and accepted.values[COMPLEXITY] < self.best.values[COMPLEXITY]
            if gain > 1e-13 or (gain > -1e-13 and is_simpler):
                self.best = accepted
                self.remember(accepted.rules)
                self.raise_bound(self.bound, self.bound_source)
                self.report(always=True)
        return accepted

    def card(self, rules: Iterable[Rule]) -> RuleSet:
        master = self.snapshot.master
        return fitted_rule_set(
            master.data, self._named(rules), kind=master.form, cuts=master.cuts, columns=master.columns
        )

    def load(self, values: Floats) -> None:
        self.snapshot.program.load(values, self.snapshot.source)

    def note_step(self, step: str) -> None:
        if step not in self.steps:
            self.steps.append(step)

    def report(self, always: bool = False) -> None:
        seconds, bound = self.clock.elapsed, min(self.bound, self.objective)
        if always or seconds >= self._shown_at + 0.1:
            loss = math.inf if self.best is None else float(self.best.values[LOSS])
            done = float(self.best is not None and self.is_proved)
            point = TracePoint(seconds, loss, self.objective, bound, relative_gap(self.objective, bound), done)
            if not self.trace or point[1:] != self.trace[-1][1:]:
                self.trace.append(point)
            self._shown_at = seconds
            self._show(point)

    def _named(self, rules: Iterable[Rule]) -> Any:
        return [[self.snapshot.data.features[j] for j in rule] for rule in rules]

    def as_printed(self, rules: Iterable[Rule]) -> tuple[Rule, ...]:
        """Drop what a card would drop, so that no block is met by a condition that the card does not show."""
        master, rules = self.snapshot.master, sorted(set(rules))
        if master.generates_rules:
            columns = master.columns or master.data.features
            card = RuleSet(self._named(rules), kind=master.form, cuts=master.cuts, columns=columns)
            if all(card.rules):
                rules = sorted(tuple(sorted(self._position[name] for name, _ in rule)) for rule in card.rules)
        return tuple(rules)

    def _judge(self, rules: tuple[Rule, ...]) -> Accepted | None:
        program, settled = self.snapshot.program, self.snapshot.settled
        box = program.box.copy()
        box[:, settled] = self.snapshot.settle(rules)
        if (box[0] < program.box[0] - TOLERANCE).any() or (box[1] > program.box[1] + TOLERANCE).any():
            return None
        values = box[0].copy()
        if len(values) > settled.stop:  # the blocks have variables of their own
            own, sides = slice(settled.stop, None), program.sides - program.matrix[:, settled] @ values[settled]
            sides += np.array([[-TOLERANCE], [TOLERANCE]])
            answer = minimize(program.cost[own], program.matrix[:, own], sides, box[:, own], program.integer[own])
            if answer.bound == math.inf:
                return None
            if answer.values is None or not program.holds(np.r_[values[settled], answer.values], 100 * TOLERANCE):
                raise VerificationError(
                    "A block's own variables could not be settled. Bound them, and rescale its rows."
                )
            values[own] = answer.values
        elif not program.holds(values):
            return None
        if self.snapshot.lazy and not self._lazy_rules_allow(rules, values):
            return None
        return Accepted(rules, values, float(program.cost @ values + program.offset))

    def _lazy_rules_allow(self, rules: tuple[Rule, ...], values: Floats) -> bool:
        self.load(values)
        card: Any = self.card(rules)
        for lazy in self.snapshot.lazy:
            verdict = lazy.check(card)
            for part in verdict if isinstance(verdict, list | tuple) else [verdict]:
                if not isinstance(part, bool | np.bool_ | None):
                    raise InputError(f"{lazy.name} returned {part!r}. On a rule set, return True or False.")
                if part is not None and not part:
                    return False
        return True
