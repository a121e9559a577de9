"""A rule model, read once: its limits, and its rows as functions of the rows of data that rules cover."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from slimpyomo.drivers.core.linearize import Linearized
from slimpyomo.drivers.core.program import TOLERANCE, Program, least_activity
from slimpyomo.drivers.core.reading import active_blocks, total_objective
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.models.parts.lazy import LazyConstraint
from slimpyomo.models.parts.rule_pool import Rule

LOSS, COMPLEXITY, RULE_COUNT, LONGEST, SIZE = range(5)
_MOST_GAUGES = 200  # the others are left to the judge and the IP


class Gauges(NamedTuple):
    """The objective, then each side of a row that can bind, as `once . covered + each . hits + rest . x <= cap`.

    The objective's cap is minus its constant. `rest` is 0 for the loss and for the variables by row.
    """

    once: Floats
    each: Floats
    rest: sparse.csr_array
    cap: Floats


class RuleSnapshot:
    """Everything but `model.pool`, whose rows only say what the variables in `settled` mean."""

    def __init__(self, source: Linearized, dropped: Collection[str] = ()) -> None:
        self.source, self.dropped, model = source, dropped, source.model
        self.master, self.data, self.objective = model.formulation, model.data, total_objective(model)
        counts = [model.loss, model.complexity, model.rule_count, model.longest, model.size]
        named = (model.selected, model.asked, model.component("flagged"), model.component("hits"))
        chosen = None if self.master.generates_rules else model.pool.chosen
        groups = [counts, *([] if part is None else list(part.values()) for part in (*named, chosen))]
        ends = np.cumsum([len(group) for group in groups]).tolist()
        self.selected, self.asked, self.flagged, self.hits, self.chosen = map(slice, ends, ends[1:])
        self.settled = slice(0, ends[-1])
        position = {source: s for s, source in enumerate(model.SOURCES)}
        self.source_of = np.array([position[source] for source in self.data.sources.values()], np.int64)

        rows = self.active_rows(with_pool=False)
        owners = [None if row in self.master.core else source.owner(row) for row in rows]
        self.program = self.read_program(rows, [variable for group in groups for variable in group])
        self.lazy = [
            block
            for block in active_blocks(source.original)
            if isinstance(block, LazyConstraint) and source.owner(block) not in dropped
        ]
        self.blocks = list(dict.fromkeys([*filter(None, owners), *map(source.owner, self.lazy)]))
        added = np.flatnonzero([owner is not None for owner in owners])
        self.added = replace(self.program, matrix=self.program.matrix[added], sides=self.program.sides[:, added])
        self._refuse_what_cannot_be_proved()

        self.box = self.program.tightened(self.program.box)
        if self.box is not None:
            self._read_limits(self.box)
            self._read_gauges()

    def without(self, blocks: Collection[str]) -> "RuleSnapshot":
        return RuleSnapshot(self.source, blocks)

    def active_rows(self, with_pool: bool) -> list[Any]:
        left_out = {*self.dropped, *([] if with_pool else ["pool"])}
        components = self.source.model.component_objects(pyo.Constraint, active=True)
        kept = (component for component in components if self.source.owner(component) not in left_out)
        return [row for component in kept for row in component.values() if row.active]

    def read_program(self, rows: list[Any], first: Sequence[Any]) -> Program:
        return Program.read(self.objective, rows, first).with_fixed_booleans(self.source)

    def settle(self, rules: Sequence[Rule]) -> Floats:
        """Return the values that these rules give to the variables in `settled`."""
        values, hits = np.zeros(self.settled.stop), self.master.covers(rules).sum(axis=0)
        used, lengths = sorted({j for rule in rules for j in rule}), [len(rule) for rule in rules]
        loss = self.master.loss(self.data, hits)
        values[: SIZE + 1] = loss, len(rules) + sum(lengths), len(rules), max(lengths, default=0), len(used)
        values[self.selected][used] = values[self.asked][self.source_of[used]] = 1
        for columns, by_row in ((self.flagged, (hits > 0) == (self.master.form == "dnf")), (self.hits, hits)):
            values[columns] = by_row[: columns.stop - columns.start]
        if not self.master.generates_rules:
            values[self.chosen] = [rule in rules for rule in self.source.model.pool.rules]
        return values

    def _read_limits(self, box: Floats) -> None:
        self.most_complex = int(box[1, COMPLEXITY])
        self.most_rules = int(min(box[1, RULE_COUNT], self.most_complex // 2))
        self.allowed = np.flatnonzero(box[1, self.selected] > 0)
        self.longest = int(min(box[1, LONGEST], box[1, SIZE], self.most_complex - 1, len(self.allowed)))
        if min(self.most_rules, self.longest) < 1:
            raise InputError(
                "The limits on complexity, rules and conditions are too small for any rule: the least rule has one "
                "condition, and a complexity of 2. Relax them."
            )

    def _read_gauges(self) -> None:
        """Turn the blocks' rows and the user's bounds into gauges, less those that the limits already ensure."""
        program, box, width = self.program, self.program.box, len(self.program.cost)
        ensured = box.copy()
        ensured[:, self.settled] = np.array([[0.0], [1.0]])
        ensured[1, : SIZE + 1] = np.inf, self.most_complex, self.most_rules, self.longest, len(self.source_of)
        ensured[1, self.hits] = self.most_rules
        ensured[1, self.selected] = np.isin(np.arange(len(self.source_of)), self.allowed)
        ensured[1, self.asked] = np.isin(np.arange(self.asked.stop - self.asked.start), self.source_of[self.allowed])
        bounds = replace(program, matrix=sparse.eye_array(width, format="csr"), sides=box).one_sided()
        matrix, caps = self.added.one_sided()
        matrix, caps = sparse.vstack([matrix, bounds[0]], format="csr"), np.r_[caps, bounds[1]]
        can_bind = np.flatnonzero(-least_activity(-matrix, ensured) > caps + TOLERANCE)
        matrix = sparse.vstack([sparse.csr_array(program.cost[None, :]), matrix[can_bind]], format="csr")
        caps = np.r_[-program.offset, caps[can_bind]]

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

    def _refuse_what_cannot_be_proved(self) -> None:
        model, program = self.source.model, self.program
        if edited := [row for row in self.master.edited_core() if row.ctype is not pyo.Objective]:
            raise InputError(
                f"{edited[0].name} was changed or switched off, but the search for rules relies on it. "
                "Rebuild the model, and add blocks instead."
            )
        matrix, _ = self.added.one_sided()
        if program.cost[LOSS] < 0 or program.box[0, LOSS] > 0 or (matrix[:, [LOSS]].data < 0).any():
            raise InputError("The loss is rewarded, fixed or bounded from below. It may be bounded from above only.")
        for variable in program.variables[COMPLEXITY : self.asked.stop]:
            low, high = self.master.built_bounds[variable]
            if variable.lb is None or variable.ub is None or variable.lb < low or variable.ub > high:
                raise InputError(
                    f"{variable.name} was built to lie from {low} to {high}. To widen that, rebuild the model."
                )
        others = {id(variable) for variable in program.variables[self.settled.stop :]}
        for variable in model.pool.component_data_objects(pyo.Var):
            is_edited = variable.fixed or variable.bounds != (0, 1)
            may_be_edited = not self.master.generates_rules and variable.parent_block() is model.pool
            if id(variable) in others or (is_edited and not may_be_edited):
                raise InputError(
                    f"{variable.name} is constrained, but solve rewrites it. Only pool.chosen can be constrained, and "
                    "only if the factory was given rules=[...]."
                )
