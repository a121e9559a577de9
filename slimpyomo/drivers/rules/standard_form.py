"""A rule model, read once: its limits, and its constraints as functions of the rows of data that rules cover."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from slimpyomo.cards.rule_set import RuleSet, fitted_rule_set
from slimpyomo.drivers.core.standard_form import StandardForm, places_of
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import CONSTRAINT_TOLERANCE
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.rule_pool import Rule, refuse_additions
from slimpyomo.solvers.program import least_activity

LOSS, COMPLEXITY, RULE_COUNT, LONGEST, SIZE = range(5)
_MOST_GAUGES = 200  # the others are left to the feasibility check and the IP


class Gauges(NamedTuple):
    """The objective, then each side of a constraint that can bind, as `once . covered + each . hits + rest . x <= cap`.

    The objective's cap is minus its constant. `rest` is 0 for the loss and for the variables by row.
    """

    once: Floats
    each: Floats
    rest: sparse.csr_array
    cap: Floats


@dataclass(eq=False)
class RuleStandardForm(StandardForm):
    """A candidate is a tuple of rules. The pool's own constraints only say what the variables in `settled` mean."""

    def __post_init__(self) -> None:
        model = self.linearized.model
        self.master, self.data = model.formulation, model.data
        ends = np.cumsum([len(group) for group in _settled_variables(model)]).tolist()
        self.selected, self.asked, self.flagged, self.hits, self.chosen = map(slice, ends, ends[1:])
        self.settled = slice(0, ends[-1])
        position = {raw_column: s for s, raw_column in enumerate(model.SOURCES)}
        self.raw_column_of = np.array([position[raw_column] for raw_column in self.data.sources.values()], np.int64)
        self.root = self.tightened(self.box)
        if self.root is not None:
            self._read_limits(self.root)
            self._read_gauges()

    def card(self, rules: Iterable[Rule]) -> RuleSet:
        master = self.master
        return fitted_rule_set(self.data, self.named(rules), kind=master.form, cuts=master.cuts, columns=master.columns)

    def implied_by(self) -> Any:
        master = self.master
        return self.data.features, self.data.merged.X, master.once, master.each, master.given_rules

    def candidate_of(self, card: RuleSet) -> list[Rule] | None:
        rules = rules_of(card, self.master.form, self.data.features)
        return rules if self.master.generates_rules or {*(rules or ())} <= {*self.linearized.model.pool.rules} else None

    def named(self, rules: Iterable[Rule]) -> Any:
        return [[self.data.features[j] for j in rule] for rule in rules]

    def shown(self, candidate: Sequence[Rule]) -> nullcontext[RuleSet]:
        return nullcontext(self.card(candidate))

    def settle(self, candidate: Sequence[Rule]) -> tuple[float, list[tuple[Any, Any]]]:
        rules = candidate
        values, hits = np.zeros(self.settled.stop), self.master.covers(rules).sum(axis=0)
        used, lengths = sorted({j for rule in rules for j in rule}), [len(rule) for rule in rules]
        loss = self.master.loss(self.data, hits)
        values[: SIZE + 1] = loss, len(rules) + sum(lengths), len(rules), max(lengths, default=0), len(used)
        values[self.selected][used] = values[self.asked][self.raw_column_of[used]] = 1
        for columns, by_row in ((self.flagged, (hits > 0) == (self.master.form == "dnf")), (self.hits, hits)):
            values[columns] = by_row[: columns.stop - columns.start]
        if not self.master.generates_rules:
            values[self.chosen] = [rule in rules for rule in self.linearized.model.pool.rules]
        return loss, [(self.settled, values)]

    def _read_limits(self, box: Floats) -> None:
        self.most_complex = int(box[1, COMPLEXITY])
        self.most_rules = int(min(box[1, RULE_COUNT], self.most_complex // 2))
        self.allowed = np.flatnonzero(box[1, self.selected] > 0)
        self.longest = int(min(box[1, LONGEST], box[1, SIZE], self.most_complex - 1, len(self.allowed)))
        if min(self.most_rules, self.longest) < 1:
            self.most_rules = self.longest = 0

    def _read_gauges(self) -> None:
        """Turn the blocks' constraints and the user's bounds into gauges, less those that the limits already ensure."""
        box, width, added = self.box, len(self.cost), self.block_constraints
        ensured = box.copy()
        ensured[:, self.settled] = np.array([[0.0], [1.0]])
        ensured[1, : SIZE + 1] = np.inf, self.most_complex, self.most_rules, self.longest, len(self.raw_column_of)
        ensured[1, self.hits] = self.most_rules
        ensured[1, self.selected] = np.isin(np.arange(len(self.raw_column_of)), self.allowed)
        ensured[1, self.asked] = np.isin(
            np.arange(self.asked.stop - self.asked.start), self.raw_column_of[self.allowed]
        )
        bounds = self.with_constraints(sparse.eye_array(width, format="csr"), box).one_sided()
        matrix, caps = self.with_constraints(self.matrix[added], self.sides[:, added]).one_sided()
        matrix, caps = sparse.vstack([matrix, bounds[0]], format="csr"), np.r_[caps, bounds[1]]
        can_bind = np.flatnonzero(-least_activity(-matrix, ensured) > caps + CONSTRAINT_TOLERANCE)
        matrix = sparse.vstack([sparse.csr_array(self.cost[None, :]), matrix[can_bind]], format="csr")
        caps = np.r_[-self.offset, caps[can_bind]]

        shape = matrix[:, np.r_[COMPLEXITY : self.asked.stop, self.hits]]
        # Whether nothing is lost by dropping a condition or a rule that changes no prediction.
        self.prefers_less = not self.lazy and not (shape.data < 0).any()
        # Whether two rules of one length that cover the same rows are worth the same.
        self.reads_coverage_only = self.prefers_less and not matrix[:, LONGEST : self.asked.stop].nnz
        self.is_unconstrained = self.reads_coverage_only and len(caps) == 1

        matrix, caps = matrix[:_MOST_GAUGES], caps[:_MOST_GAUGES]
        of_loss = matrix[:, [LOSS]].toarray()
        once, each = of_loss * self.master.once, of_loss * self.master.each
        caps -= of_loss[:, 0] * self.master.empty_loss
        if (flagged := matrix[:, self.flagged].toarray()).size:
            once += flagged if self.master.form == "dnf" else -flagged
            caps -= 0 if self.master.form == "dnf" else flagged.sum(axis=1)
        if (hits := matrix[:, self.hits].toarray()).size:
            each += hits
        is_rest = np.ones(width)
        is_rest[LOSS] = is_rest[self.flagged] = is_rest[self.hits] = 0
        rest = sparse.csr_array(matrix.multiply(is_rest))
        rest.eliminate_zeros()
        self.gauges = Gauges(once, each, rest, caps)


def rules_of(card: RuleSet, form: str, features: Sequence[str]) -> list[Rule] | None:
    """Return a start card's rules, or None if it has another form, an empty rule or a negated condition."""
    places = places_of(card, RuleSet, features)
    if card.kind != form or not all(rule and all(holds for _, holds in rule) for rule in card.rules):
        return None
    return [tuple(sorted(places[name] for name, _ in rule)) for rule in card.rules]


def _settled_variables(model: pyo.ConcreteModel) -> list[list[Any]]:
    chosen = None if model.formulation.generates_rules else model.pool.chosen
    named = (model.selected, model.asked, model.component("flagged"), model.component("hits"), chosen)
    counts = [model.loss, model.complexity, model.rule_count, model.longest, model.size]
    return [counts, *([] if part is None else list(part.values()) for part in named)]


def read_rule_model(linearized: Linearized) -> RuleStandardForm:
    model, master = linearized.model, linearized.formulation
    if edited := [constraint for constraint in master.edited_core() if constraint.ctype is not pyo.Objective]:
        raise InputError(
            f"{edited[0].name} was changed or switched off, but the search for rules relies on it. "
            "Rebuild the model, and add blocks instead."
        )
    if master.generates_rules:
        refuse_additions(linearized.original.pool)
    implied = model.pool.component_data_objects((pyo.Constraint, pyo.Var))
    standard_form = RuleStandardForm.read(linearized, chain(*_settled_variables(model)), implied=implied)
    for variable in [
        *model.pool.cells.covered.values(),
        *(model.pool.chosen.values() if master.generates_rules else ()),
    ]:
        if variable in standard_form.column_of or variable.fixed or variable.bounds != (0, 1):
            raise InputError(
                f"{variable.name} is constrained, but solve rewrites it. Only pool.chosen can be constrained, and "
                "only if the factory was given rules=[...]."
            )
    return standard_form
